"""Analyses one recording into a folder."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from smilestream.output.recorder import Recorder
from smilestream.output.summary import Summary
from smilestream.pipeline.analyzer import Analyzer
from smilestream.system.files import sha256
from smilestream.usage.errors import SmilestreamError
from smilestream.usage.settings import Request, Settings
from smilestream.video.reader import open_video


def describe_file(path: Path) -> dict[str, Any]:
    status = path.stat()
    return {
        "name": path.name,
        "path": str(path),
        "bytes": status.st_size,
        "modified_ns": status.st_mtime_ns,
        "sha256": sha256(path),
    }


def record(
    path: Path,
    folder: Path,
    settings: Settings,
    request: Request,
    on_progress: Callable[[float], None],
    source: dict[str, Any] | None = None,
) -> tuple[Summary, Recorder]:
    """`on_progress` gets the seconds done, and may raise to stop. `source` describes the file in the summary."""
    with open_video(path, request.start_s, request.end_s) as video:
        source = source or describe_file(path)
        analyzer = Analyzer(settings)
        with (
            Recorder(folder, analyzer, request, video.info, video) as recorder,
            closing(analyzer.run(video)) as results,
        ):
            for result in results:
                recorder.write(result)
                on_progress(result.time_s - request.start_s)
            if not recorder.frames:
                raise SmilestreamError(
                    f"{path}: has no frame in the part from {request.start_s:g} s on that was asked for"
                )
            return recorder.finish(source, video.damage), recorder
