"""Writes one source's results into a folder: every sink behind one `write`."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self, TextIO

import av
import onnxruntime

import smilestream
from smilestream.networks.models import Models
from smilestream.output import pages
from smilestream.output.landmarks import LandmarkFile
from smilestream.output.report import Report
from smilestream.output.summary import FORMAT, Summary, write_summary
from smilestream.output.tables import FACE_COLUMNS, FaceTable, FrameTable, write_smiles, write_table
from smilestream.pipeline.analyzer import Analyzer
from smilestream.smile.results import FrameResult, Smile
from smilestream.smile.stream import clip_probability
from smilestream.usage.settings import Request, Settings
from smilestream.video.reader import Video, VideoInfo

OVERLAY, LANDMARKS, REPORT = "overlay.mp4", "landmarks.npy", "report.html"
FILES = ("frames.csv", "smiles.csv", "faces.csv", REPORT, OVERLAY, LANDMARKS)


def provenance(settings: Settings, request: Request) -> dict[str, Any]:
    """The parts of a summary that say how it was made."""
    return {
        "settings": {"landmarker": settings.landmarker, "max_faces": settings.max_faces, **asdict(request)},
        "models": Models(settings.models).hashes(),
        "versions": {
            "smilestream": smilestream.__version__,
            "onnxruntime": onnxruntime.__version__,
            "av": av.__version__,
        },
    }


class Recorder:
    """Call `write` for each result, then `finish`. A folder that never gets there has no summary."""

    def __init__(
        self, folder: Path, analyzer: Analyzer, request: Request, info: VideoInfo, sound: Video | None = None
    ) -> None:
        self._folder, self._analyzer, self._request, self._info = folder, analyzer, request, info
        self.frames, self._with_face = 0, 0
        self.faces, self.report = FaceTable(), Report(request.pictures)
        self._video = None
        with ExitStack() as stack:
            table = FrameTable(stack.enter_context(self._open("frames.csv")), analyzer.perception.emotions)
            self._sinks: list[Any] = [table, self.faces, self.report]
            if request.landmarks:
                self._sinks.append(stack.enter_context(LandmarkFile(folder / LANDMARKS)))
            if request.video:
                from smilestream.output.painter import OverlayPainter
                from smilestream.video.writer import VideoWriter

                painter = OverlayPainter((info.width, info.height))
                self._video = painter, stack.enter_context(VideoWriter(folder / OVERLAY, painter.size_wh, sound))
            self._files = stack.pop_all()

    def _open(self, name: str) -> TextIO:
        return (self._folder / name).open("w", encoding="utf-8", errors="replace", newline="")

    def write(self, result: FrameResult) -> None:
        self.frames += 1
        self._with_face += bool(len(result.faces))
        for sink in self._sinks:
            sink.write(result)
        self._add(result.smiles)
        if self._video:
            painter, writer = self._video
            writer.write(painter(result), result.time_s)

    def _add(self, smiles: Iterable[Smile]) -> None:
        for smile in smiles:
            self.faces.count(smile)
            self.report.add(smile)

    def finish(self, source: dict[str, Any], damage: str | None = None, **extra: Any) -> Summary:
        """`source` describes the input, and has at least its `name`."""
        self._add(self._analyzer.finish())
        self._files.close()
        smiles, face_rows, settings = (
            [card.smile for card in self.report.cards],
            self.faces.rows(),
            self._analyzer.settings,
        )
        with self._open("smiles.csv") as file:
            write_smiles(file, smiles, self._analyzer.perception.emotions)
        with self._open("faces.csv") as file:
            write_table(file, FACE_COLUMNS, face_rows)

        warnings = [f"The video is {damage}. The results cover the frames that decode."] if damage else []
        if self._analyzer.left_out:
            warnings.append(
                f"Some faces were left out: there were more than {settings.max_faces} at once (--max-faces)."
            )
        longest = self.faces.longest()
        summary = {
            "format": FORMAT,
            "status": "damaged" if damage else "complete",
            "frames": self.frames,
            "frames_with_face": self._with_face,
            "duration_s": round(self.report.end_s - self.report.start_s, 6),
            "faces": len(face_rows),
            "smiles": len(smiles),
            "p_spontaneous": clip_probability([smile for smile in smiles if smile.face == longest]),
            "faces_left_out": self._analyzer.left_out,
            "warnings": warnings,
            **extra,
            "input": {**source, **asdict(self._info)},
            "device": self._analyzer.models.device,
            **provenance(settings, self._request),
        }
        with self._open(REPORT) as file:
            values = self.report.values(face_rows)
            file.write(pages.render(pages.HERE / REPORT, title=source["name"], summary=summary, **values))
        summary["files"] = [name for name in FILES if (self._folder / name).exists()]
        write_summary(self._folder, summary)
        return summary

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._files.__exit__(*error)
