"""Analyses one recording into a folder."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import smilestream
from smilestream.output.recorder import Recorder
from smilestream.output.summary import Input, Summary, versions
from smilestream.pipeline.analyzer import Analyzer
from smilestream.study.inputs import Content
from smilestream.study.lean import Lean
from smilestream.usage.errors import SmilestreamError
from smilestream.usage.settings import Request, Settings
from smilestream.video.reader import Video, VideoInfo

_FIRST_FACES = 30


def chosen(settings: Settings, request: Request) -> dict[str, Any]:
    """The choices that shape a result, as its summary has them."""
    return {
        "landmarker": settings.landmarker,
        "max_faces": settings.max_faces,
        "people": settings.people,
        "smile_threshold": settings.smile_threshold,
        **asdict(request),
    }


def summarise(analyzer: Analyzer, request: Request, source: Input, damage: str | None) -> Summary:
    """How a source was analysed, once it has ended."""
    return Summary(
        calibrated=analyzer.calibrated,
        damage=damage,
        faces_left_out=analyzer.left_out,
        passers_by=analyzer.passers_by,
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
    attempt = partial(_record_stream, path, folder, settings, request, on_progress, alias)
    summary, recorder, streams = attempt(0)
    # If the main picture stream has no face, another may. If none has, the result is the main one's.
    for choice in [*range(1, streams), 0] if streams > 1 else []:
        if not summary.faces:
            summary, recorder, _ = attempt(choice)
    return summary, recorder


def _record_stream(
    path: Path,
    folder: Path,
    settings: Settings,
    request: Request,
    on_progress: Callable[[float], None],
    alias: str | None,
    choice: int,
) -> tuple[Summary, Recorder, int]:
    """Also returns how many picture streams there are."""
    turn_deg = 0
    # The first faces say which way is up. If the recording as a whole then says otherwise, it is read a third time.
    for turn_after in (_FIRST_FACES, math.inf, None):
        analyzer, lean = Analyzer(settings), Lean()
        with (
            Video(path, request, turn_deg, choice) as video,
            Recorder(folder, analyzer.perception.emotions, request, video.info, video) as recorder,
            closing(analyzer.run(video)) as results,
        ):
            source = Input(name=alias, **vars(video.info)) if alias else _describe(path, video.info)
            for result in results:
                recorder.write(result)
                on_progress(result.time_s - request.start_s)
                lean.write(result)
                if turn_after and lean.faces >= turn_after and lean.remedy_deg:
                    break
            if turn_after and lean.remedy_deg:
                turn_deg = (turn_deg + lean.remedy_deg) % 360
                continue
            if not recorder.tables.frames:
                raise SmilestreamError(
                    f"{path}: has no frame in the part from {request.start_s:g} s on that was asked for"
                )
            recorder.add(analyzer.finish())
            summary = replace(summarise(analyzer, request, source, video.damage), turned_deg=turn_deg)
            return recorder.finish(summary, analyzer.cast()), recorder, video.streams
    raise AssertionError("the last reading never turns")


def _describe(path: Path, info: VideoInfo) -> Input:
    content = Content(path)
    return Input(**content.place, bytes=content.bytes, sha256=content.sha256, **vars(info))
