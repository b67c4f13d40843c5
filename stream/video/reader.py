"""Reads every frame of a video file, numbered pictures or a still image, upright and with its true time."""

import itertools
import math
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from av.codec.hwaccel import HWAccel

from smilestream.system.threads import ahead
from smilestream.usage.errors import SmilestreamError
from smilestream.usage.limits import MAX_DURATION_S
from smilestream.usage.settings import Request
from smilestream.video.container import open_container
from smilestream.video.decoder import Decoder, Key, Picture
from smilestream.video.frame import Frame
from smilestream.video.hardware import hardware_decoders
from smilestream.video.keyframes import keyframes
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


@dataclass(frozen=True)
class Reading:
    """How a recording is read."""

    turn_deg: int = 0  # clockwise
    choice: int = 0  # counts the picture streams from the main one
    hardware: bool = False  # whether a hardware decoder may be used


class Video:
    """Each iteration gives the frames of `part`. `key` is where to start decoding, if that is known already.

    Afterwards `damage` says where the file is broken, if it is; all that decodes is still delivered.
    """

    def __init__(self, path: Path, part: Request, reading: Reading | None = None, key: Key | None = None) -> None:
        self.path, self._part, self.reading, self.key = path, part, reading or Reading(), key
        self.sound_from_s: float | None = None  # the container's time of our 0, if its sound keeps step with our clock
        self.streams = 1  # of pictures
        self._closed = False
        with ExitStack() as self._resources:
            self._unread: Generator[Frame] | None = self._open()
            self._resources = self._resources.pop_all()

    @property
    def damage(self) -> str | None:
        return self._source.damage

    def _open(self) -> Generator[Frame]:
        path, fps = self.path, self._part.fps
        self._source: Numbered | Decoder = (
            Numbered(path, fps, self._part.start_s) if is_pattern(path) else self._decoder()
        )
        decoder, pictures = self._source if isinstance(self._source, Decoder) else None, self._source.pictures()
        if (first := next(pictures, None)) is None:
            raise SmilestreamError(f"{path}: no frame of it decodes")
        try:
            upright = Upright(first[1], decoder.stream.sample_aspect_ratio if decoder else None, self.reading.turn_deg)
        except SmilestreamError as error:
            raise SmilestreamError(f"{path}: {error}") from error
        if decoder:
            stream, slowdown = decoder.stream, round(decoder.clock.slowdown, 6)
            self.info = VideoInfo(
                *upright.size_wh,
                codec=stream.cctx.name,
                duration_s=decoder.duration_s,
                rate_hz=decoder.rate_hz,
                still=decoder.still,
                offset_s=round(decoder.offset_s, 6),
                slowdown=slowdown,
                stream=stream.index,
            )
            self.streams = len(decoder.streams)
            self.sound_from_s = decoder.clock.origin_s if slowdown == 1 else None
            if quicker := self._quicker(upright, first):
                decoder, first, pictures = quicker
                self._source = decoder
        else:
            self.info = VideoInfo(*upright.size_wh, "pictures", self._source.duration_s, offset_s=0.0, slowdown=1.0)

        def frames() -> Generator[Frame]:
            for index, picture, time_s in itertools.chain([first], pictures):
                if time_s > MAX_DURATION_S:
                    raise SmilestreamError(f"{path}: runs past the limit of {MAX_DURATION_S // 3600} hours")
                if time_s >= (self._part.end_s or math.inf) - 1e-9:
                    return
                if time_s >= self._part.start_s - 1e-9:
                    frame = upright(picture, time_s, index)
                    frame.after_break = bool(decoder and decoder.clock.jumped)
                    yield frame

        return frames()

    def _decoder(self, hardware: HWAccel | None = None) -> Decoder:
        container = self._resources.enter_context(open_container(self.path, hardware))
        return Decoder(self.path, container, self._part.fps, self.reading.choice)

    def _quicker(self, upright: Upright, opening: Picture) -> tuple[Decoder, Picture, Iterator[Picture]] | None:
        """A decoder that has skipped to the part, or one in hardware that gives the very same first picture."""
        if self._part.start_s and not self.key:
            with closing(keyframes(self.path, self._part.fps, self.reading.choice)) as keys:
                earlier = itertools.takewhile(lambda key: key.time_s <= self._part.start_s, keys)
                self.key = max(earlier, key=lambda key: key.index, default=None)
        found = self._started(None) if self.key else None
        self.key, first = (self.key, found[1]) if found else (None, opening)
        pixels = self.info.width * self.info.height
        for hardware in hardware_decoders(pixels, self.info.duration_s) if self.reading.hardware else []:
            with suppress(SmilestreamError, RuntimeError):
                tried = self._started(hardware)
                if tried and np.array_equal(upright(first[1], 0, 0).rgb, upright(tried[1][1], 0, 0).rgb):
                    return tried
        return found

    def _started(self, hardware: HWAccel | None) -> tuple[Decoder, Picture, Iterator[Picture]] | None:
        decoder = self._decoder(hardware)
        pictures = decoder.pictures_from(self.key) if self.key else decoder.pictures()
        return (decoder, first, pictures) if (first := next(pictures, None)) else None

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
