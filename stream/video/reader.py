"""Reads every frame of a video file, numbered pictures or a still image, upright and with its true time."""

import itertools
import math
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from smilestream.system.threads import ahead
from smilestream.usage.errors import SmilestreamError
from smilestream.usage.limits import MAX_DURATION_S
from smilestream.usage.settings import Request
from smilestream.video.container import open_container
from smilestream.video.decoder import Decoder
from smilestream.video.frame import Frame
from smilestream.video.numbered import Numbered, is_pattern
from smilestream.video.upright import Upright


@dataclass(frozen=True)
class VideoInfo:
    """`duration_s` and `rate_hz` are the header's claims, which may be missing or wrong.

    A player shows the frame of time t at `offset_s + slowdown * t`. None is unknown.
    """

    width: int
    height: int
    codec: str
    duration_s: float | None = None
    rate_hz: float | None = None
    still: bool = False
    offset_s: float | None = None
    slowdown: float | None = None
    stream: int | None = None  # the container's number for it


def probe_duration(path: Path, fps: float | None = None) -> float | None:
    """Reads only the header, and refuses what `open_video` would refuse for it."""
    if is_pattern(path):
        return Numbered(path, fps).duration_s
    with open_container(path) as container:
        return Decoder(path, container, fps).duration_s


class Video:
    """Each iteration gives the frames of `part`, turned clockwise by `turn_deg`. `choice` picks a lesser stream.

    Afterwards `damage` says where the file is broken, if it is; all that decodes is still delivered.
    """

    def __init__(self, path: Path, part: Request, turn_deg: int = 0, choice: int = 0) -> None:
        self.path, self._part, self._turn_deg, self._choice = path, part, turn_deg, choice
        self.sound_from_s: float | None = None  # the container's time of our 0, if its sound keeps step with our clock
        self.streams = 1  # of pictures
        self._closed = False
        with ExitStack() as self._resources:
            self._unread: Generator[Frame, None, None] | None = self._open()
            self._resources = self._resources.pop_all()

    @property
    def damage(self) -> str | None:
        return self._source.damage

    def _open(self) -> Generator[Frame, None, None]:
        path, fps = self.path, self._part.fps
        self._source: Numbered | Decoder = (
            Numbered(path, fps)
            if is_pattern(path)
            else Decoder(path, self._resources.enter_context(open_container(path)), fps, self._choice)
        )
        decoder, pictures = self._source if isinstance(self._source, Decoder) else None, self._source.pictures()
        if (first := next(pictures, None)) is None:
            raise SmilestreamError(f"{path}: no frame of it decodes")
        try:
            upright = Upright(first[0], decoder.stream.sample_aspect_ratio if decoder else None, self._turn_deg)
        except SmilestreamError as error:
            raise SmilestreamError(f"{path}: {error}") from error
        if decoder:
            stream, slowdown = decoder.stream, round(decoder.clock.slowdown, 6)
            self.info = VideoInfo(
                *upright.size_wh,
                codec=stream.codec_context.name,
                duration_s=decoder.duration_s,
                rate_hz=decoder.rate_hz,
                still=decoder.still,
                offset_s=round(decoder.offset_s, 6),
                slowdown=slowdown,
                stream=stream.index,
            )
            self.streams = len(decoder.streams)
            self.sound_from_s = decoder.clock.origin_s if slowdown == 1 else None
        else:
            self.info = VideoInfo(*upright.size_wh, "pictures", self._source.duration_s, offset_s=0.0, slowdown=1.0)

        def frames() -> Generator[Frame, None, None]:
            for index, (picture, time_s) in enumerate(itertools.chain([first], pictures)):
                if time_s > MAX_DURATION_S:
                    raise SmilestreamError(f"{path}: runs past the limit of {MAX_DURATION_S // 3600} hours")
                if time_s >= (self._part.end_s or math.inf) - 1e-9:
                    return
                if time_s >= self._part.start_s - 1e-9:
                    frame = upright(picture, time_s, index)
                    frame.after_break = bool(decoder and decoder.clock.jumped)
                    yield frame

        return frames()

    def __iter__(self) -> Iterator[Frame]:
        self._check_open()
        frames, self._unread = self._unread or self._open(), None
        # Decoding runs beside the caller's work, with a queue of about 16 megapixels.
        depth = max(2, min(16, 16_000_000 // (self.info.width * self.info.height)))
        yield from self._resources.enter_context(closing(ahead(frames, depth)))
        self._check_open()

    def _check_open(self) -> None:
        if self._closed:
            raise SmilestreamError(f"{self.path} has been closed: read its frames inside the with block")

    def __enter__(self) -> Self:
        self._check_open()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        self._resources.close()


def open_video(path: str | Path, start_s: float = 0.0, end_s: float | None = None, fps: float | None = None) -> Video:
    """A context manager that iterates over the frames of a video file, numbered pictures or a still image."""
    return Video(Path(path), Request(start_s, end_s, fps=fps))
