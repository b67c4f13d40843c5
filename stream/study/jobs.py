"""Runs the jobs of a study side by side, and publishes each one's result when it is whole."""

import uuid
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import dataclass, field
from pathlib import Path

from smilestream.output.summary import COMPLETE, Summary
from smilestream.study.desk import TICK_S, Desk
from smilestream.study.edits import Note
from smilestream.study.folder import publish
from smilestream.system.cluster import cluster_executor
from smilestream.system.threads import usable_cores
from smilestream.system.workers import open_executor
from smilestream.usage.errors import SmilestreamError, explain

Progress = Callable[[float, float | None], None]  # seconds of video done, and in all if that is known
_MAX_DEFAULT_WORKERS = 16
_LOST = "the cluster's scheduler has gone. What was finished is kept: run the same command again for the rest"


@dataclass(frozen=True)
class Job:
    path: Path
    target: Path
    length_s: float | None
    work: Callable[[Path, Callable[[float], None]], Summary]  # fills a folder, and reports the seconds done
    aside: dict[Path, Path] = field(default_factory=dict)  # results to move once it is made


@dataclass(frozen=True)
class Outcome:
    """What became of one input: a result, which may be an earlier run's, or an error."""

    path: Path
    folder: Path | None = None
    summary: Summary | None = None
    skipped: bool = False
    error: str | None = None
    copy_of: Path | None = None  # the file with the same content that the result is of

    @property
    def ok(self) -> bool:
        return self.summary is not None and self.summary.status == COMPLETE


def run_jobs(
    jobs: list[Job],
    scratch: Path,
    workers: int | None,
    device: str,
    cluster: str | None,
    on_progress: Progress,
    note: Note,
) -> Generator[Outcome, None, None]:
    known = [job.length_s for job in jobs if job.length_s]
    guess_s = sum(known) / len(known) if known else 0.0
    total_s, done_s = guess_s * len(jobs) or None, 0.0
    workers = max(1, min(len(jobs), workers or min(usable_cores(), _MAX_DEFAULT_WORKERS)))
    running: dict[Future, tuple[Job, Desk]] = {}
    # On a GPU the jobs are threads, so that they share one copy of the networks and their batches.
    with cluster_executor(cluster, note) if cluster else open_executor(workers, device == "cuda") as executor:
        try:
            for job in sorted(jobs, key=lambda job: -(job.length_s or guess_s)):  # no core idles behind a long last job
                desk = Desk(scratch / str(len(running)))
                desk.open()
                running[executor.submit(_work, job, desk)] = job, desk
            while running:
                for future in wait(running, TICK_S, FIRST_COMPLETED).done:
                    job, desk = running.pop(future)
                    done_s += job.length_s or guess_s
                    yield _collect(job, desk, future, note)
                on_progress(done_s + sum(desk.done_s() for _, desk in running.values()), total_s)
        finally:
            for _, desk in running.values():  # a worker stops when its desk is gone, wherever it runs
                desk.clear()


def _collect(job: Job, desk: Desk, future: Future, note: Note) -> Outcome:
    try:
        staging, summary = future.result()
        publish(staging, job.target, job.aside, note)
    except CancelledError:
        return Outcome(job.path, error=f"{job.path}: {_LOST}")
    except Exception as error:  # whatever one file does, the rest go on
        message = explain(error)
        return Outcome(job.path, error=message if message.startswith(str(job.path)) else f"{job.path}: {message}")
    finally:
        desk.clear()
    return Outcome(job.path, job.target, summary)


def _work(job: Job, desk: Desk) -> tuple[Path, Summary]:
    if not desk.folder.is_dir():
        raise SmilestreamError("the worker can't see the output folder: a cluster needs a shared file system")
    staging = desk.folder / uuid.uuid4().hex  # a cluster may run a job twice
    staging.mkdir()
    with desk.working():
        return staging, job.work(staging, desk.reporter())
