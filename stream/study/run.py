"""Analyses files and folders into a folder of results, skipping what is already there."""

import contextlib
import os
from collections.abc import Callable, Generator, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import smilestream
from smilestream.output.summary import INCOMPLETE, Summary, find_summary
from smilestream.pipeline.analyzer import Analyzer
from smilestream.study.combined import check_replaceable, write_combined
from smilestream.study.folder import Names, same_content, workspace
from smilestream.study.jobs import Job, Outcome, Progress, run_jobs
from smilestream.study.recording import chosen, record
from smilestream.usage.errors import SmilestreamError, explain
from smilestream.usage.settings import Request, Settings
from smilestream.video.reader import SUFFIXES, probe_duration


def find_inputs(paths: Iterable[Path]) -> list[Path]:
    """Files as they are, and the videos and images in folders, without hidden files or our own overlays."""
    found = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        inside = []
        for parent, folders, names in os.walk(path):
            folders[:] = [name for name in folders if not name.startswith(".")]
            ours = summary.files if (summary := find_summary(Path(parent))) else []
            inside += [
                Path(parent, n) for n in names if Path(n).suffix.lower() in SUFFIXES and n[0] != "." and n not in ours
            ]
        found += sorted(inside) or [path]
    return list(dict.fromkeys(Path(os.path.abspath(path)) for path in found))  # noqa: PTH100 (a link keeps its own name)


def run_study(
    inputs: Iterable[Path],
    output: Path,
    settings: Settings,
    request: Request,
    jobs: int | None = None,
    cluster: str | None = None,
    on_progress: Progress = lambda done_s, total_s: None,
) -> Generator[Outcome, None, None]:
    """Yields each input's outcome as it is known."""
    settings = replace(settings, models=settings.models and Path(settings.models).absolute())
    models = Analyzer(replace(settings, device="cpu") if cluster else settings).models  # bad models fail here, once
    lengths: dict[Path, float | None] = {}
    failures: dict[Path, str] = {}
    for path in find_inputs(inputs):
        try:
            lengths[path] = _length_s(path, request)
        except (SmilestreamError, OSError) as error:
            failures[path] = explain(error)
            yield Outcome(path, error=failures[path])
    if not lengths:
        return

    check_replaceable(output)
    with workspace(output) as work:
        names, wanted, hashes = Names(output), chosen(settings, request), models.hashes()
        todo: list[Job] = []
        for path, length_s in lengths.items():
            target = names.for_file(path)
            if (summary := find_summary(target)) and _is_current(target, summary, path, wanted, hashes):
                yield Outcome(path, target, summary, skipped=True)
            else:
                todo.append(Job(path, target, length_s, partial(_analyse, path, settings, request)))
        try:
            for outcome in run_jobs(todo, work, jobs, models.device, cluster, on_progress):
                if outcome.error:
                    failures[outcome.path] = outcome.error
                yield outcome
        except BaseException:
            with contextlib.suppress(OSError):
                write_combined(output, failures)
            raise
        write_combined(output, failures)


def _length_s(path: Path, request: Request) -> float | None:
    if path.is_dir():
        raise SmilestreamError(f"{path}: holds no video or image")
    duration_s = probe_duration(path)
    return duration_s and max(min(duration_s, request.end_s or duration_s) - request.start_s, 0.01)


def _is_current(folder: Path, summary: Summary, path: Path, wanted: dict[str, Any], models: dict[str, str]) -> bool:
    """Whether a result has all that is asked for. One with an overlay or landmarks to spare still has."""
    was = summary.settings | {"video": summary.settings["video"] and not summary.overlay_outdated}
    return (
        summary.status != INCOMPLETE
        and summary.versions["smilestream"] == summary.landmarks_version == smilestream.__version__
        and summary.models == models
        and all(was.get(key) == value or (key in ("video", "landmarks") and not value) for key, value in wanted.items())
        and all((folder / name).is_file() for name in summary.files)
        and same_content(path, summary)
    )


def _analyse(
    path: Path, settings: Settings, request: Request, folder: Path, on_progress: Callable[[float], None]
) -> Summary:
    return record(path, folder, settings, request, on_progress)[0]
