"""Visitors' videos: analysed one at a time, kept for a while, then deleted."""

import os
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

from smilestream.app.job import Job, analyse, encode, too_long
from smilestream.app.limits import BUSY, Limits, Refusal
from smilestream.study.desk import Desk
from smilestream.system.workers import Processes
from smilestream.usage.errors import SmilestreamError
from smilestream.usage.settings import Request, Settings
from smilestream.video.reader import probe_duration


class Uploads:
    """A job arrives, waits, runs, is done or has failed, and is gone. Its token is its only key.

    `folder` is swept whole, so Gradio's own uploads in it expire too.
    """

    def __init__(self, folder: Path, settings: Settings, limits: Limits) -> None:
        self.folder, self._settings, self._limits = folder, settings, limits
        self._jobs: dict[str, Job] = {}
        self._lock = threading.RLock()
        self._worker = Processes(1)

    def check_room(self) -> None:
        stored = 0
        for parent, _, names in os.walk(self.folder):  # which passes over folders that vanish meanwhile
            with suppress(OSError):
                stored += sum(Path(parent, name).stat().st_size for name in names)
        if stored > self._limits.stored_bytes:
            raise Refusal(503, BUSY)

    def _check_queue(self) -> None:
        if sum(job.busy for job in self._jobs.values()) >= self._limits.waiting_uploads:
            raise Refusal(503, BUSY)

    def reserve(self, name: str, visitor: str | None, source: Path | None = None) -> tuple[str, Job]:
        """Write the video to the job's `video`, then `start` or `cancel` it. Until then it is in nobody's way."""
        self.check_room()
        with self._lock:
            self._check_queue()
            arriving = {token: job.heard for token, job in self._jobs.items() if not job.future}
            if len(arriving) >= self._limits.arriving_uploads:
                self.cancel(min(arriving, key=arriving.__getitem__))
            token = secrets.token_urlsafe(24)
            job = Job(Desk(self.folder / token), name[-200:] or "video", visitor=visitor, source=source)
            self._jobs[token] = job
            job.desk.open()
        return token, job

    def start(self, token: str, overlay: bool = False, fps: str = "") -> Future:
        job = self[token]
        try:
            job.fps = Request(fps=float(fps) if fps else None).fps
            job.length_s = probe_duration(job.video, job.fps)
        except (SmilestreamError, ValueError) as error:
            raise Refusal(400, job.explain(error)) from error
        if job.length_s and job.length_s > self._limits.upload_s:
            raise Refusal(413, too_long(self._limits))
        with self._lock:
            self._check_queue()
            job.future = self._submit(self[token], analyse, self._settings, self._limits, overlay)
        return job.future

    def __getitem__(self, token: str) -> Job:
        """To ask for a job is to show that it is still wanted."""
        if not (job := self._jobs.get(token)):
            raise Refusal(404, "This video and its results have been deleted.")
        job.heard = time.monotonic()
        return job

    def status(self, token: str) -> dict[str, Any]:
        job = self[token]
        status = job.state_of(job.future)
        if status["state"] in ("done", "failed"):
            job.delivered = job.delivered or job.heard
        return status

    def left_s(self, token: str) -> float:
        return self[token].left_s(self._limits)

    def news(self, token: str, reading: int, cards: int) -> dict[str, Any]:
        """The status, and the cards that a page lacks which has so many of that reading."""
        status, replay = self.status(token), self[token].replay
        if now := replay.reading:
            return status | {"reading": now, "cards": replay.cards(now, cards if now["number"] == reading else 0)}
        return status

    def overlay(self, token: str) -> Future:
        """The making of the overlay video, which waits until somebody asks for it."""
        job = self[token]
        if self.status(token)["state"] != "done":
            raise Refusal(404, "There is no such file.")
        with self._lock:
            job.encoding = job.encoding or self._submit(job, encode)
        return job.encoding

    def _submit(self, job: Job, work: Callable[..., dict[str, Any]], *arguments: Any) -> Future:
        job.desk.reporter()(0.0)
        return self._worker.submit(work, Job(job.desk, job.name, job.fps), *arguments)

    def file(self, token: str, name: str) -> Path:
        if name not in self.status(token).get("files", []) or not (self[token].results / name).exists():
            raise Refusal(404, "There is no such file.")
        return self[token].results / name

    def cancel(self, token: str) -> None:
        """Stops the job, and deletes its video and results."""
        with self._lock:
            job = self._jobs.pop(token, None)
            if job and job.source and all(other.source != job.source for other in self._jobs.values()):
                job.source.unlink(missing_ok=True)
        if job:
            for future in filter(None, (job.future, job.encoding)):
                future.cancel()
            job.desk.clear()

    def dismiss(self, visitor: str) -> None:
        for token, job in self._jobs.copy().items():
            if job.visitor == visitor:
                self.cancel(token)

    def sweep(self) -> None:
        for token, job in self._jobs.copy().items():
            if job.left_s(self._limits) <= 0:
                self.cancel(token)
        for path in self.folder.iterdir():  # Gradio keeps whole files in folders, and leaves loose scraps beside them
            with suppress(OSError):
                keep_s = self._limits.keep_s if path.is_dir() else self._limits.idle_s
                if path.name not in self._jobs and time.time() - path.stat().st_mtime > keep_s:
                    Desk(path).clear() if path.is_dir() else path.unlink()

    def close(self) -> None:
        for token in list(self._jobs):
            self.cancel(token)
        self._worker.shutdown(cancel_futures=True)
