"""Visitors' videos: analysed one at a time in a process of low priority, kept for a while, then deleted."""

import os
import secrets
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from smilestream.app.limits import BUSY, Limits, Refusal
from smilestream.app.readout import TEMPLATES
from smilestream.output.pages import render
from smilestream.output.summary import NAME
from smilestream.output.tables import FOUND
from smilestream.study.desk import Desk
from smilestream.study.recording import record
from smilestream.system.workers import Processes
from smilestream.usage.errors import SmilestreamError, explain
from smilestream.usage.settings import Request, Settings
from smilestream.video.reader import probe_duration

_MAX_FRAMES_PER_S = 240


@dataclass
class Job:
    desk: Desk
    name: str
    touched: float
    length_s: float | None = None
    future: Future | None = None  # None while the video is still arriving

    @property
    def video(self) -> Path:
        return self.desk.folder / "video"

    @property
    def results(self) -> Path:
        return self.desk.folder / "results"

    def explain(self, error: BaseException) -> str:
        """Without the server's paths."""
        return explain(error).replace(str(self.video), self.name).replace(str(self.desk.folder), "")


def _too_long(limits: Limits) -> str:
    return f"Videos here may last at most {limits.upload_s / 60:g} minutes. For longer ones, use smilestream analyze."


def _analyse(job: Job, settings: Settings, limits: Limits) -> dict[str, Any]:
    with suppress(AttributeError, OSError):  # Windows has no nice, and a process that is nicer already can't go back
        os.nice(10 - os.nice(0))  # webcams come first
    report, frames = job.desk.reporter(), iter(range(limits.upload_s * _MAX_FRAMES_PER_S))

    def on_progress(done_s: float) -> None:
        if done_s > limits.upload_s or next(frames, None) is None:  # a header may give no duration, or a false one
            raise SmilestreamError(_too_long(limits))
        report(done_s)

    try:
        with job.desk.working():
            job.results.mkdir()
            summary, recorder = record(job.video, job.results, settings, Request(), on_progress, job.name)
    finally:
        job.video.unlink(missing_ok=True)
    html = render(TEMPLATES / "result.html", summary=summary, **recorder.shown)
    return {
        "summary": summary.to_dict(),
        "html": html,
        "files": [name for name in (*summary.files, NAME) if name != FOUND],
    }


class Uploads:
    """A job's token is its only key. `folder` is swept whole, so Gradio's own uploads in it expire too."""

    def __init__(self, folder: Path, settings: Settings, limits: Limits) -> None:
        self.folder, self._settings, self._limits = folder, settings, limits
        self._jobs: dict[str, Job] = {}
        self._lock = threading.Lock()
        self._worker = Processes(1)

    def check_room(self) -> None:
        stored = 0
        for path in self.folder.rglob("*"):
            with suppress(OSError):
                stored += path.stat().st_size
        if stored > self._limits.stored_bytes:
            raise Refusal(503, BUSY)

    def reserve(self, name: str) -> tuple[str, Job]:
        """Write the video to the job's `video`, then `start` or `cancel` it."""
        self.check_room()
        with self._lock:
            if (
                sum(not (job.future and job.future.done()) for job in self._jobs.values())
                >= self._limits.waiting_uploads
            ):
                raise Refusal(503, BUSY)
            token = secrets.token_urlsafe(24)
            job = self._jobs[token] = Job(Desk(self.folder / token), name[-200:] or "video", time.time())
        job.desk.open()
        return token, job

    def start(self, job: Job) -> Future:
        try:
            job.length_s = probe_duration(job.video)
        except SmilestreamError as error:
            raise Refusal(400, job.explain(error)) from error
        if job.length_s and job.length_s > self._limits.upload_s:
            raise Refusal(413, _too_long(self._limits))
        job.future = self._worker.submit(_analyse, Job(job.desk, job.name, 0.0), self._settings, self._limits)
        job.future.add_done_callback(lambda _: setattr(job, "touched", time.time()))
        return job.future

    def __getitem__(self, token: str) -> Job:
        if job := self._jobs.get(token):
            return job
        raise Refusal(404, "This video and its results have been deleted.")

    def status(self, token: str) -> dict[str, Any]:
        job = self[token]
        if not (job.future and job.future.done()):
            running = job.future and job.future.running()
            return {
                "state": "running" if running else "waiting",
                "share": job.length_s and job.desk.done_s() / job.length_s,
            }
        if error := job.future.exception():
            return {"state": "failed", "message": job.explain(error)}
        return {"state": "done", **job.future.result()}

    def file(self, token: str, name: str) -> Path:
        if name not in self.status(token).get("files", []):
            raise Refusal(404, "There is no such file.")
        return self[token].results / name

    def cancel(self, token: str) -> None:
        """Stops the job, and deletes its video and results."""
        with self._lock:
            job = self._jobs.pop(token, None)
        if job:
            if job.future:
                job.future.cancel()
            job.desk.clear()

    def sweep(self) -> None:
        oldest = time.time() - self._limits.keep_s
        for token, job in list(self._jobs.items()):
            if job.touched < oldest and (job.future is None or job.future.done()):
                self.cancel(token)
        for path in self.folder.iterdir():
            with suppress(OSError):
                if path.name not in self._jobs and path.stat().st_mtime < oldest:
                    Desk(path).clear() if path.is_dir() else path.unlink()

    def close(self) -> None:
        for token in list(self._jobs):
            self.cancel(token)
        self._worker.shutdown(cancel_futures=True)
