"""Analyses one recording into a folder."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import smilestream
from smilestream.output.recorder import Recorder
from smilestream.output.summary import Input, Summary, versions
from smilestream.pipeline.analyzer import Analyzer
from smilestream.system.files import sha256
from smilestream.usage.errors import SmilestreamError
from smilestream.usage.settings import Request, Settings
from smilestream.video.reader import open_video


def chosen(settings: Settings, request: Request) -> dict[str, Any]:
    """The choices that shape a result, as its summary has them."""
    return {"landmarker": settings.landmarker, "max_faces": settings.max_faces, **asdict(request)}


def summarise(analyzer: Analyzer, request: Request, source: Input, damage: str | None) -> Summary:
    """How a source was analysed, once it has ended."""
    return Summary(
        calibrated=analyzer.calibrated,
        damage=damage,
        faces_left_out=analyzer.left_out,
        input=source,
        device=analyzer.models.device,
        settings=chosen(analyzer.settings, request),
        models=analyzer.models.hashes(),
        versions=versions(),
        landmarks_version=smilestream.__version__,
    )


def record(
    path: Path,
    folder: Path,
    settings: Settings,
    request: Request,
    on_progress: Callable[[float], None],
    alias: str | None = None,
) -> tuple[Summary, Recorder]:
    """`on_progress` gets the seconds done, and may raise to stop. With an `alias`, the summary hides the file."""
    with open_video(path, request.start_s, request.end_s) as video:
        source, status = Input(name=alias or path.name, **vars(video.info)), path.stat()
        if not alias:
            source = replace(
                source, path=str(path), bytes=status.st_size, modified_ns=status.st_mtime_ns, sha256=sha256(path)
            )
        analyzer = Analyzer(settings)
        with (
            Recorder(folder, analyzer.perception.emotions, request, video.info, video) as recorder,
            closing(analyzer.run(video)) as results,
        ):
            for result in results:
                recorder.write(result)
                on_progress(result.time_s - request.start_s)
            if not recorder.tables.frames:
                raise SmilestreamError(
                    f"{path}: has no frame in the part from {request.start_s:g} s on that was asked for"
                )
            recorder.add(analyzer.finish())
            return recorder.finish(summarise(analyzer, request, source, video.damage)), recorder
