"""Runs the jobs of a study side by side, and publishes each one's result when it is whole."""

import itertools
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue

from smilestream.output.summary import COMPLETE, Summary
from smilestream.study.desk import TICK_S, Desk
from smilestream.study.edits import Note
from smilestream.study.folder import publish
from smilestream.system.cluster import cluster_executor
from smilestream.system.threads import usable_cores
from smilestream.system.workers import open_executor
from smilestream.usage.errors import explain

Progress = Callable[[float, float | None], None]  # seconds of video done, and in all if that is known
_MAX_DEFAULT_WORKERS = 16
_GIVEN_TO_A_CLUSTER = 1024  # jobs at a time: enough for it to know that it should grow
_STRAGGLER = 1.5  # times a worker's share of all the work
_LOST = "the cluster's scheduler has gone. What was finished is kept: run the same command again for the rest"


@dataclass(frozen=True, eq=False)
class Job:
    path: Path
    target: Path
    length_s: float | None
    work: Callable[..., Summary]  # takes the folder to fill, and the function to call with the seconds done
    aside: dict[Path, Path] = field(default_factory=dict)  # results to move once it is made
    divisible: Callable[[], bool] = bool  # whether its work should be given an `executor` to share itself out on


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
) -> Generator[Outcome]:
    known = [job.length_s for job in jobs if job.length_s]
    guess_s = sum(known) / len(known) if known else 0.0
    total_s, done_s = guess_s * len(jobs) or None, 0.0
    waiting = deque(sorted(jobs, key=lambda job: -(job.length_s or guess_s)))  # no core idles behind a long last job
    running: dict[Future, tuple[Job, Desk]] = {}
    finished, due = SimpleQueue[Future](), 0.0
    with ExitStack() as stack:
        if cluster:
            executor, workers = stack.enter_context(cluster_executor(cluster, note))
        workers = workers or min(usable_cores(), _MAX_DEFAULT_WORKERS)
        # One that would still be running long after the others is shared out, and led from here.
        long = itertools.takewhile(lambda job: (job.length_s or 0) > _STRAGGLER * (total_s or 0) / workers, waiting)
        led = [job for job in long if job.divisible()]
        if not cluster:  # on a GPU the jobs are threads, so that they share one copy of the networks and their batches
            executor = stack.enter_context(
                open_executor(workers if led else min(len(jobs) or 1, workers), device == "cuda")
            )
        leads = stack.enter_context(ThreadPoolExecutor(len(led) or 1))
        try:
            while waiting or running:
                while waiting and len(running) < (_GIVEN_TO_A_CLUSTER if cluster else 4 * workers):
                    job, desk = waiting.popleft(), Desk(scratch / str(len(waiting)))
                    desk.open()
                    future = (
                        _submit(leads, job, desk, executor=executor) if job in led else _submit(executor, job, desk)
                    )
                    running[future] = job, desk
                    future.add_done_callback(finished.put)
                with suppress(Empty):
                    job, desk = running.pop(future := finished.get(timeout=TICK_S))
                    done_s += job.length_s or guess_s
                    yield _collect(job, desk, future, note)
                if time.monotonic() >= due:
                    due = time.monotonic() + TICK_S
                    on_progress(done_s + sum(desk.done_s() for _, desk in running.values()), total_s)
        finally:
            for _, desk in running.values():  # a worker stops when its desk is gone, wherever it runs
                desk.clear()


def _submit(to: Executor, job: Job, desk: Desk, **sharing: Executor) -> Future:
    try:
        return to.submit(_work, job, desk, **sharing)
    except Exception:  # Dask's error for a scheduler that has gone derives from no other
        (refused := Future[None]()).cancel()
        return refused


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


def _work(job: Job, desk: Desk, **sharing: Executor) -> tuple[Path, Summary]:
    desk.check_visible()
    staging = desk.folder / uuid.uuid4().hex  # a cluster may run a job twice
    staging.mkdir()
    with desk.working():
        return staging, job.work(staging, desk.reporter(), **sharing)
