"""Analyses files and folders into a folder of results, skipping what is already there."""

import contextlib
import hashlib
import itertools
import os
import shutil
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import smilestream
from smilestream.output.landmarks import LANDMARKS
from smilestream.output.recorder import OVERLAY
from smilestream.output.stored import is_readable
from smilestream.output.summary import INCOMPLETE, Summary
from smilestream.output.tables import COLUMNS
from smilestream.pipeline.analyzer import Analyzer
from smilestream.study.catalogue import Catalogue
from smilestream.study.combined import DUPLICATE, FAILED, Row, check_replaceable, write_combined
from smilestream.study.edits import Note
from smilestream.study.folder import workspace
from smilestream.study.inputs import Content, find_inputs
from smilestream.study.jobs import Job, Outcome, Progress, run_jobs
from smilestream.study.pieces import is_divisible
from smilestream.study.recording import Run, chosen, record
from smilestream.system.threads import usable_cores
from smilestream.usage.errors import SmilestreamError, explain, listed
from smilestream.usage.settings import Request, Settings
from smilestream.video.reader import probe_duration

_SHELF = ".smilestream-pieces-"
_CORES_FOR_ONE = 2  # that one analysis keeps busy, and as many again with an overlay


def run_study(
    inputs: Iterable[Path],
    output: Path,
    settings: Settings,
    request: Request,
    jobs: int | None = None,
    cluster: str | None = None,
    on_progress: Progress = lambda done_s, total_s: None,
    note: Note = lambda text: None,
) -> Generator[Outcome]:
    """Yields each input's outcome as it is known."""
    settings = replace(settings, models=settings.models and Path(settings.models).absolute())
    models = Analyzer(replace(settings, device="cpu") if cluster else settings).models  # bad models fail here, once
    paths, left_out = find_inputs(inputs)
    if left_out:
        note(f"Left out, as no recordings: {listed(left_out)}")
    lengths: dict[Path, float | None] = {}
    contents, others = [], list[Row]()

    def with_row(outcome: Outcome) -> Outcome:
        """An input without a result of its own gets a row in the study's table too."""
        if outcome.error or outcome.copy_of:
            why = outcome.error or f"The same recording as {outcome.copy_of}."
            others.append({"path": str(outcome.path), "status": FAILED if outcome.error else DUPLICATE, "message": why})
        return outcome

    for path in paths:
        try:
            lengths[path] = _length_s(path, request)
            contents.append(Content(path))
        except (SmilestreamError, OSError) as error:
            yield with_row(Outcome(path, error=explain(error)))
    if not contents:
        return

    check_replaceable(output)
    with workspace(output, note) as work:
        catalogue, wanted, hashes = Catalogue(output), chosen(settings, request), models.hashes()
        recordings = {recording.content.path: recording for recording in catalogue.recordings(contents)}
        current, todo = [], []
        sharing_pays = jobs or cluster or usable_cores() > _CORES_FOR_ONE * (1 + request.video)
        for path, recording in recordings.items():
            target, aside = catalogue.place(recording, (request.start_s, request.end_s))
            summary = catalogue.summaries.get(target) if target not in aside else None
            if summary and _is_current(target, summary, wanted, hashes):
                current.append(Outcome(path, target, summary, skipped=True))
            else:
                own = replace(request, landmarks=request.landmarks or (target / LANDMARKS).exists())
                length_s, shelf = lengths[recording.copies[0]], output.absolute() / (_SHELF + _code(path))
                job = Job(path, target, length_s, partial(_analyse, path, settings, own, shelf), aside)
                todo.append(replace(job, divisible=partial(is_divisible, path, request)) if sharing_pays else job)
        made = run_jobs(todo, work, jobs, models.device, cluster, on_progress, note)
        try:
            with contextlib.closing(made):
                for outcome in itertools.chain(current, made):
                    copies = recordings[outcome.path].copies
                    if outcome.path in copies:
                        yield with_row(outcome)
                    yield from (
                        with_row(replace(outcome, path=p, copy_of=outcome.path)) for p in copies if p != outcome.path
                    )
        except BaseException:
            with contextlib.suppress(OSError):
                write_combined(output, note, others)
            raise
        write_combined(output, note, others)


def _length_s(path: Path, request: Request) -> float | None:
    if path.is_dir():
        raise SmilestreamError(f"{path}: holds no video or image")
    duration_s = probe_duration(path, request.fps)
    return duration_s and max(min(duration_s, request.end_s or duration_s) - request.start_s, 0.01)


def _is_current(folder: Path, summary: Summary, wanted: dict[str, Any], models: dict[str, str]) -> bool:
    """Whether a result has all that is asked for, and no picture if none is. Files to spare do no harm."""
    was = summary.settings | {"video": summary.settings["video"] and not summary.overlay_outdated}
    spare = {key for key in ("video", "landmarks", "blendshapes") if not wanted[key]} | (
        set() if wanted["video"] else {"video_size"}
    )
    return (
        summary.status != INCOMPLETE
        and summary.versions["smilestream"] == summary.landmarks_version == smilestream.__version__
        and summary.models == models
        and all(was.get(key) == value or key in spare for key, value in wanted.items())
        and (wanted["video"] or wanted["pictures"] or OVERLAY not in summary.files)
        and all(is_readable(folder / n) if n in COLUMNS else (folder / n).is_file() for n in summary.files)
    )


def _code(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def _analyse(
    path: Path,
    settings: Settings,
    request: Request,
    shelf: Path,
    folder: Path,
    on_progress: Callable[[float], None],
    executor: Executor | None = None,
) -> Summary:
    summary, _ = record(path, folder, settings, request, Run(on_progress, shelf=shelf, executor=executor))
    shutil.rmtree(shelf, ignore_errors=True)
    return summary
