"""Decodes one picture stream of a file, and notices where the file is broken."""

import itertools
import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
from av.container import InputContainer
from av.video.frame import PictureType

from smilestream.system.threads import usable_cores
from smilestream.usage.errors import SmilestreamError
from smilestream.usage.limits import MAX_DURATION_S, MAX_PIXELS
from smilestream.video.clock import Clock, has_timestamps, may_jump, stated_rate_hz
from smilestream.video.container import IMAGE_FORMATS, picture_streams
from smilestream.video.matroska import ends_within_a_frame, skipped_its_start

_SHORTFALL_S = 0.25  # how much sooner than its header says a whole file may end
_ROUNDING_S = 0.02
_FEWEST_IN_A_FILM = 5  # a photograph may carry a few more pictures: previews, depth, gain
_SEAM_S = 10  # a longer hole is taken for the time between two joined recordings
_REORDERED = 4  # packets, within which the hole of a lost one shows
_PIXELS_A_BYTE, _LIGHT_PIXELS = 160, 2_000_000  # a byte takes as long to decode as so many pixels

Picture = tuple[int, av.VideoFrame, float]  # with its number and its time


@dataclass(frozen=True)
class Key:
    """A frame at which decoding can start."""

    stamp: int
    seek_to: int
    byte: int
    packets: int  # before its own
    index: int = 0
    time_s: float = 0.0


class Decoder:
    """`choice` counts the picture streams from the main one. Making one reads only the header."""

    def __init__(self, path: Path, container: InputContainer, fps: float | None, choice: int = 0) -> None:
        self._path, self._container, self._fps = path, container, fps
        self.streams = picture_streams(container, path)
        self.stream = self.streams[choice]
        self.clock, self.rate_hz = Clock(self.stream, fps), stated_rate_hz(self.stream)
        self.damage: str | None = None
        self.still = False
        self._is_matroska = container.format.name.startswith("matroska")
        timed = container.duration and has_timestamps(self.stream)
        self.duration_s = (container.duration or 0) / av.time_base / self.clock.slowdown if timed else None
        if self.duration_s and self.duration_s > MAX_DURATION_S:
            hours = f"{self.duration_s / 3600:.0f} hours"
            raise SmilestreamError(f"{path}: {hours} is past the limit of {MAX_DURATION_S // 3600}")

    @property
    def offset_s(self) -> float:
        """How long after the file's other streams this one starts."""
        return max(self.clock.origin_s - (self._container.start_time or 0) / av.time_base, 0)

    def pictures(self) -> Iterator[Picture]:
        """`still` and the clock are known once the first has come."""
        pictures = self._decode(self._packets(self._container.demux()))
        is_image = self._container.format.name in IMAGE_FORMATS
        first = list(itertools.islice(pictures, _FEWEST_IN_A_FILM if is_image else 1))
        if not first:
            raise SmilestreamError(f"{self._path}: no frame of it decodes")
        self.still = is_image and len(first) < _FEWEST_IN_A_FILM
        if not (self.still or self.clock.known):
            raise SmilestreamError(f"{self._path}: does not say how many frames a second it has: give --fps")
        for index, picture in enumerate(first[:1] if self.still else itertools.chain(first, pictures)):
            yield index, picture, self.clock(picture)

    def pictures_from(self, key: Key) -> Iterator[Picture]:
        """None at all, unless the seek really gives the key's picture."""
        try:
            self._container.seek(key.seek_to, stream=self.stream)
            packets = self._container.demux()
            start = next((p for p in packets if p.stream is self.stream and (p.pos or 0) >= key.byte), None)
        except av.FFmpegError, OSError, IndexError:
            return
        if start is None or start.pos != key.byte:
            return
        self.clock.resume(key.stamp, key.time_s)
        pictures = self._decode(self._packets(itertools.chain([start], packets), key.packets))
        first = next((picture for picture in pictures if (self.clock.stamp(picture) or 0) >= key.stamp), None)
        if (
            first is None
            or self.clock.stamp(first) != key.stamp
            or first.is_corrupt
            or first.pict_type != PictureType.I
        ):
            return
        self.damage = None  # any frames that are shown before it lack what they refer to
        for index, picture in enumerate(itertools.chain([first], pictures), key.index):
            yield index, picture, self.clock(picture)

    def _threads(self) -> int:
        """Threads cost up to a fifth more work, so a stream that decodes faster than faces are followed gets one."""
        bytes_a_frame = (self._container.bit_rate or math.inf) / 8 / (self.rate_hz or 1)
        light = self.stream.cctx.width * self.stream.cctx.height + _PIXELS_A_BYTE * bytes_a_frame < _LIGHT_PIXELS
        return 1 if light else min(usable_cores() + 2, 6)  # they often wait for each other

    def _decode(self, packets: Iterator[av.Packet]) -> Iterator[av.VideoFrame]:
        self.stream.cctx.options = {"max_pixels": str(MAX_PIXELS)}
        self.stream.cctx.thread_type, self.stream.cctx.thread_count = "AUTO", self._threads()
        for packet in itertools.chain(packets, [None]):  # None drains the decoder
            try:
                for picture in self.stream.decode(packet):
                    if picture.is_corrupt:
                        self._note("damaged")
                    yield picture
            except av.FFmpegError:
                self._note("damaged")

    def _packets(self, demuxed: Iterator[av.Packet], count: int = 0) -> Iterator[av.Packet]:
        """The stream's own, of which `count` have been skipped."""
        reached_s, previous_s, last = 0.0, None, None
        recent: deque[av.Packet] = deque(maxlen=_REORDERED)
        try:
            for packet in filter(lambda packet: packet.size, demuxed):
                if not (last or count) and self._is_matroska and skipped_its_start(self._path, packet):
                    self._note("damaged")
                    self.clock.origin_s = 0.0
                if (stamp := packet.pts if packet.pts is not None else packet.dts) is not None:
                    time_s, last = stamp * float(packet.time_base), packet
                    length_s = (packet.duration or 0) * float(packet.time_base) or time_s - (previous_s or time_s)
                    reached_s, previous_s = max(reached_s, time_s + length_s), time_s
                if packet.stream is self.stream:
                    count += 1
                    recent.append(packet)
                    # Broadcast formats also flag the seam between two joined recordings, where nothing is missing.
                    if any(p.is_corrupt for p in recent) and (not may_jump(self.stream) or _has_a_hole(recent)):
                        self._note("damaged")
                    self.clock.begin(packet)
                    yield packet
        except av.FFmpegError, OSError, IndexError:  # PyAV raises IndexError on a stream that the header lacks
            self._note("unreadable")
        self._check_end(reached_s, count, last)

    def _check_end(self, reached_s: float, count: int, last: av.Packet | None) -> None:
        """The header's count of frames is exact where there is one; otherwise its duration has to do."""
        stream, form = self.stream, self._container.format.name
        promised_s = (self._container.duration or 0) / av.time_base
        if stream.frames and form == "avi":
            promised_s = stream.frames * float(stream.time_base or 0)
        if may_jump(stream) or not has_timestamps(stream):
            return  # their duration is FFmpeg's guess, and no promise
        if not 0 < stream.frames <= count and reached_s < promised_s - _SHORTFALL_S:
            self._note(f"cut short of its {promised_s:.1f} s")
        reached_its_end = 0 < promised_s < reached_s + _ROUNDING_S
        if self._is_matroska and not reached_its_end and last and ends_within_a_frame(self._path, last):
            self._note("cut short")

    def _note(self, what: str) -> None:
        self.damage = self.damage or f"{what} at about {self.clock.time_s:.1f} s"


def _has_a_hole(packets: Iterable[av.Packet]) -> bool:
    times = [packet.dts * packet.time_base for packet in packets if packet.dts is not None]
    steps = [later - earlier for earlier, later in itertools.pairwise(times) if later > earlier]
    return bool(steps) and 1.5 * min(steps) < max(steps) < _SEAM_S
