"""One uploaded video: its state, and the work that a process of low priority does on it."""

import os
import re
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from smilestream.app.limits import Limits
from smilestream.app.readout import TEMPLATES
from smilestream.app.replay import Replay, ReplayWriter
from smilestream.output.pages import render
from smilestream.output.recorder import FILES, OVERLAY
from smilestream.output.summary import NAME
from smilestream.output.tables import FOUND
from smilestream.study.desk import Desk
from smilestream.study.recording import Run, record
from smilestream.usage.errors import SmilestreamError, explain
from smilestream.usage.settings import VIDEO_SIZE, Request, Settings
from smilestream.video.reader import Reading, Video

_MAX_FRAMES_PER_S = 240


@dataclass
class Job:
    desk: Desk
    name: str
    fps: float | None = None  # for a file that doesn't say
    visitor: str | None = None
    source: Path | None = None  # Gradio's own copy, which all who upload the same bytes share
    heard: float = field(default_factory=time.monotonic)  # when its visitor last sent or asked anything
    delivered: float | None = None  # when its visitor learned how it ended
    length_s: float | None = None
    future: Future | None = None  # None while the video is still arriving
    encoding: Future | None = None

    @cached_property
    def replay(self) -> Replay:
        return Replay(self.desk.folder / "replay")

    @property
    def busy(self) -> bool:
        return any(future and not future.done() for future in (self.future, self.encoding))

    def left_s(self, limits: Limits) -> float:
        """Until it is deleted. A job that nobody waits for goes soon, and so does a result that nobody has seen."""
        end = self.heard + limits.idle_s if self.delivered is None else self.delivered + limits.keep_s
        return end - time.monotonic()

    def state_of(self, future: Future | None) -> dict[str, Any]:
        if not (future and future.done()):
            share = self.length_s and self.desk.done_s() / self.length_s
            return {"state": "running" if future and future.running() else "waiting", "share": share}
        if error := future.exception():
            return {"state": "failed", "message": self.explain(error)}
        return {"state": "done", **future.result()}

    @property
    def video(self) -> Path:
        """With the upload's suffix, by which FFmpeg knows a raw stream."""
        suffix = re.search(r"\.[A-Za-z0-9]{1,8}\Z", self.name)
        return self.desk.folder / f"video{suffix[0] if suffix else ''}"

    @property
    def results(self) -> Path:
        return self.desk.folder / "results"

    def explain(self, error: BaseException) -> str:
        """Without the server's paths and options."""
        words = explain(error).replace("give --fps", "enter that under Frame rate, and choose the file again")
        return words.replace(str(self.video), self.name).replace(str(self.desk.folder), "")


def too_long(limits: Limits) -> str:
    return f"Videos here may last at most {limits.upload_s / 60:g} minutes. For longer ones, use smilestream analyze."


def _give_way() -> None:
    with suppress(AttributeError, OSError):  # Windows has no nice, and a process that is nicer already can't go back
        os.nice(10 - os.nice(0))  # webcams come first


def analyse(job: Job, settings: Settings, limits: Limits, overlay: bool) -> dict[str, Any]:
    _give_way()
    report, frames = job.desk.reporter(), iter(range(limits.upload_s * _MAX_FRAMES_PER_S))
    replay = ReplayWriter(job.replay.folder, limits.stored_bytes // 2)

    def on_progress(done_s: float) -> None:
        if done_s > limits.upload_s or next(frames, None) is None:  # a header may give no duration, or a false one
            raise SmilestreamError(too_long(limits))
        report(done_s)

    with job.desk.working():
        job.results.mkdir()
        try:
            run = Run(on_progress, job.name, watch=replay.begin)
            summary, recorder = record(job.video, job.results, settings, Request(video=overlay, fps=job.fps), run)
            replay.flush()
        except BaseException:
            job.video.unlink(missing_ok=True)
            raise
    return {
        "summary": summary.to_dict(),
        "html": render(TEMPLATES / "result.html", summary=summary, **recorder.shown),
        "files": [name for name in (*FILES, NAME) if name in (*summary.files, OVERLAY, NAME) and name != FOUND],
    }


def encode(job: Job) -> dict[str, Any]:
    """Paints the stored results on the video's frames."""
    from smilestream.output.film import overlay_film

    _give_way()
    report, reading = job.desk.reporter(), job.replay.reading or {}
    with (
        job.desk.working(),
        Video(job.video, Request(fps=job.fps), Reading(reading["turn_deg"], reading["choice"])) as video,
        overlay_film(job.results / OVERLAY, video.info, VIDEO_SIZE, video) as add,
    ):
        for frame, faces in zip(video, job.replay.faces(reading), strict=False):
            add(frame, faces)
            report(frame.time_s)
    job.video.unlink()
    return {}
