"""Analyses files and folders into a folder of results, skipping what is already there."""

import contextlib
import os
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from pathlib import Path

from smilestream.output.recorder import provenance
from smilestream.output.summary import Summary, find_summary
from smilestream.pipeline.analyzer import Analyzer
from smilestream.study.combined import check_replaceable, write_combined
from smilestream.study.desk import TICK_S, Desk
from smilestream.study.folder import INCOMPLETE, Names, publish, same_content, workspace
from smilestream.study.recording import record
from smilestream.system.threads import usable_cores
from smilestream.system.workers import open_executor
from smilestream.usage.errors import SmilestreamError, explain
from smilestream.usage.settings import Request, Settings
from smilestream.video.reader import SUFFIXES, probe_duration

_MAX_DEFAULT_JOBS = 16


@dataclass(frozen=True)
class Outcome:
    """What became of one input: a result, which may be an earlier run's, or an error."""

    path: Path
    folder: Path | None = None
    summary: Summary | None = None
    skipped: bool = False
    error: str | None = None

    @property
    def ok(self) -> bool:
        return self.summary is not None and self.summary["status"] == "complete"


@dataclass(frozen=True)
class _Job:
    path: Path
    target: Path
    desk: Desk
    length_s: float | None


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
            ours = (find_summary(Path(parent)) or {}).get("files", [])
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
    on_progress: Callable[[float, float | None], None] = lambda done_s, total_s: None,
) -> Generator[Outcome, None, None]:
    """Yields each input's outcome as it is known. Progress is in seconds of video; the total is None if unknown."""
    settings = replace(settings, models=settings.models and Path(settings.models).absolute())
    device = Analyzer(
        replace(settings, device="cpu") if cluster else settings
    ).models.device  # bad models fail here, once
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
        names, made_with = Names(output), provenance(settings, request)
        todo: list[_Job] = []
        for path, length_s in lengths.items():
            target = names.for_file(path)
            if (summary := find_summary(target)) and _is_current(target, summary, path, made_with):
                yield Outcome(path, target, summary, skipped=True)
            else:
                todo.append(_Job(path, target, Desk(work / str(len(todo))), length_s))
        count = max(1, min(len(todo), jobs or min(usable_cores(), _MAX_DEFAULT_JOBS)))
        try:
            # On a GPU the jobs are threads, so that they share one copy of the networks and their batches.
            for outcome in _run_jobs(
                todo, settings, request, open_executor(count, device == "cuda", cluster), on_progress
            ):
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


def _is_current(folder: Path, summary: Summary, path: Path, made_with: dict) -> bool:
    """Whether a result has all that is asked for. One with an overlay or landmarks to spare still has."""
    was, wanted = summary["settings"], made_with["settings"]
    return (
        summary["status"] != INCOMPLETE
        and summary["versions"]["smilestream"] == made_with["versions"]["smilestream"]
        and summary["models"] == made_with["models"]
        and all(was.get(key) == value or (key in ("video", "landmarks") and not value) for key, value in wanted.items())
        and all((folder / name).is_file() for name in summary["files"])
        and same_content(path, summary)
    )


def _run_jobs(
    jobs: list[_Job],
    settings: Settings,
    request: Request,
    workers: contextlib.AbstractContextManager,
    on_progress: Callable[[float, float | None], None],
) -> Iterator[Outcome]:
    known = [job.length_s for job in jobs if job.length_s]
    guess_s = sum(known) / len(known) if known else 0.0
    total_s, done_s = guess_s * len(jobs) or None, 0.0
    running: dict[Future, _Job] = {}
    with workers as executor:
        try:
            for job in sorted(jobs, key=lambda job: -(job.length_s or guess_s)):  # no core idles behind a long last job
                job.desk.folder.mkdir()
                running[executor.submit(_work, job, settings, request)] = job
            while running:
                for future in wait(running, TICK_S, FIRST_COMPLETED).done:
                    job = running.pop(future)
                    done_s += job.length_s or guess_s
                    yield _collect(job, future)
                on_progress(done_s + sum(job.desk.done_s() for job in running.values()), total_s)
        finally:
            for job in running.values():  # a worker stops when its desk is gone, wherever it runs
                job.desk.clear()


def _collect(job: _Job, future: Future) -> Outcome:
    try:
        staging, summary = future.result()
        publish(staging, job.target, summary)
    except Exception as error:  # whatever one file does, the rest go on
        message = explain(error)
        return Outcome(job.path, error=message if message.startswith(str(job.path)) else f"{job.path}: {message}")
    finally:
        job.desk.clear()
    return Outcome(job.path, job.target, summary)


def _work(job: _Job, settings: Settings, request: Request) -> tuple[Path, Summary]:
    if not job.desk.folder.is_dir():
        raise SmilestreamError("the worker can't see the output folder: a cluster needs a shared file system")
    staging = job.desk.folder / uuid.uuid4().hex  # a cluster may run a job twice
    staging.mkdir()
    return staging, record(job.path, staging, settings, request, job.desk.reporter())[0]
