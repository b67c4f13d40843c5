"""Writes one source's results into a folder: every sink behind one `write`."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, TextIO

from smilestream.face.people import Cast
from smilestream.output import pages
from smilestream.output.landmarks import LANDMARKS, TRACKS, LandmarkFiles, settle_landmarks
from smilestream.output.pictures import SPARE
from smilestream.output.report import REPORT, Report, own_picture
from smilestream.output.summary import COMPLETE, DAMAGED, FORMAT, Summary, write_summary
from smilestream.output.tables import COLUMNS, FRAMES, Tables
from smilestream.smile.results import FrameResult, Smile
from smilestream.system.files import atomic
from smilestream.usage.settings import Request
from smilestream.video.reader import Video, VideoInfo

OVERLAY = "overlay.mp4"
FILES = (*COLUMNS, REPORT, OVERLAY, LANDMARKS, TRACKS, SPARE)


class Recorder:
    """Call `write` for each result, then `finish`. A folder that never gets there has no summary."""

    def __init__(
        self,
        folder: Path,
        emotions: Sequence[str],
        request: Request,
        info: VideoInfo,
        sound: Video | None = None,
        picture_of: Callable[[Smile], str | None] = own_picture,
    ) -> None:
        self._folder, self._video = folder, None
        self.shown: dict[str, Any] = {}  # what the report shows, once it is finished
        with ExitStack() as stack:
            self.tables = Tables(stack.enter_context(self._open(FRAMES)), emotions)
            self.report = Report(picture_of if request.pictures else None)
            self._sinks: list[Tables | Report | LandmarkFiles] = [self.tables, self.report]
            if request.landmarks:
                self._sinks.append(stack.enter_context(closing(LandmarkFiles(folder))))
            if request.video:
                from smilestream.output.painter import OverlayPainter
                from smilestream.video.writer import VideoWriter

                painter = OverlayPainter((info.width, info.height))
                self._video = painter, stack.enter_context(VideoWriter(folder / OVERLAY, painter.size_wh, sound))
            self._files = stack.pop_all()

    def _open(self, name: str) -> TextIO:
        return (self._folder / name).open("w", encoding="utf-8", errors="replace", newline="")

    def write(self, result: FrameResult) -> None:
        for sink in self._sinks:
            sink.write(result)
        if self._video:
            painter, writer = self._video
            writer.write(painter(result), result.time_s)

    def add(self, smiles: Sequence[Smile]) -> None:
        """Those that end with the source."""
        self.tables.add(smiles)
        self.report.add(smiles)

    def finish(self, summary: Summary, cast: Cast) -> Summary:
        """Completes a summary that says how the results were made, and that lists any files kept from earlier."""
        self._files.close()
        settled = self.tables.settle(cast)
        if settled.rows.changed:
            path = self._folder / FRAMES
            with atomic(path) as temporary, path.open(encoding="utf-8") as streamed, self._open(temporary.name) as file:
                file.writelines(settled.frame_lines(streamed))
        if (self._folder / TRACKS).exists():
            settle_landmarks(self._folder, settled.rows)
        summary = replace(
            summary,
            format=FORMAT,
            status=DAMAGED if summary.damage else COMPLETE,
            frames=self.tables.frames,
            frames_with_face=settled.frames_with_face,
            duration_s=round(self.report.end_s - self.report.start_s, 6),
            faces=len(settled.faces),
            people=settled.people,
            smiles=len(settled.smiles),
            p_spontaneous=settled.p_spontaneous,
        )
        self.shown = self.report.values(settled.faces, cast)
        page = pages.render(pages.HERE / REPORT, title=summary.input.name, summary=summary, **self.shown)
        for name, text in {**settled.texts(), REPORT: page}.items():
            with self._open(name) as file:
                file.write(text)
        summary = replace(summary, files=[n for n in FILES if n in summary.files or (self._folder / n).exists()])
        write_summary(self._folder, summary)
        return summary

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._files.__exit__(*error)
