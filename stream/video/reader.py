"""Reads every frame of a video file or a still image, upright and with its true time."""

import itertools
import math
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import av
from av.container import InputContainer

from smilestream.system.threads import ahead, usable_cores
from smilestream.usage.errors import SmilestreamError
from smilestream.usage.limits import MAX_DURATION_S, MAX_PIXELS
from smilestream.video.clock import Clock
from smilestream.video.frame import Frame
from smilestream.video.upright import Upright, check_size

_IMAGE_FORMATS = ["image2", "jpeg_pipe", "png_pipe", "bmp_pipe", "tiff_pipe", "webp_pipe"]
# Formats that hold their own pictures. FFmpeg would otherwise follow a playlist to other files and URLs.
_FORMATS = [
    *["mov", "matroska", "avi", "mpegts", "mpeg", "mpegvideo", "flv", "ogg", "asf", "mxf", "dv", "ivf", "nut"],
    *["gif", "apng", "yuv4mpegpipe", "h264", "hevc", "m4v", "mjpeg", *_IMAGE_FORMATS],
    *["wav", "mp3", "flac", "aac"],  # only so that the error can say "sound but no picture"
]
_SUFFIXES = (
    ".mp4 .m4v .mov .qt .3gp .mkv .webm .avi .ts .mts .m2ts .mpg .mpeg .vob .flv .ogv .wmv .asf .mxf .dv .y4m .gif"
)
SUFFIXES = {*_SUFFIXES.split(), ".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
_SHORTFALL_S = 0.25  # how much sooner than its header says a whole file may end


@dataclass(frozen=True)
class VideoInfo:
    """`duration_s` and `rate_hz` are the header's claims, which may be missing or wrong."""

    width: int
    height: int
    codec: str
    duration_s: float | None = None
    rate_hz: float | None = None
    still: bool = False


@contextmanager
def open_container(path: Path) -> Iterator[InputContainer]:
    if not path.is_file():
        raise SmilestreamError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    if path.stat().st_size == 0:
        raise SmilestreamError(f"{path}: the file is empty")
    # FFmpeg gets an open file, because it reads ":" and "%" in a name as a protocol and a pattern.
    with path.open("rb") as file:
        options = {"format_whitelist": ",".join(_FORMATS), "protocol_whitelist": "none", "max_pixels": str(MAX_PIXELS)}
        try:
            container = av.open(file, "r", options=options, metadata_errors="replace", buffer_size=1 << 18)
        except (av.FFmpegError, OSError) as error:
            raise SmilestreamError(
                f"{path}: not a video, or too damaged to open (playlists are not followed)"
            ) from error
        with container:
            yield container


def _inspect(container: InputContainer, path: Path) -> tuple[av.VideoStream, float | None]:
    """The picture stream and the duration, if the header shows nothing wrong."""
    streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
    if not streams:
        raise SmilestreamError(f"{path}: has {'sound but ' if container.streams.audio else ''}no picture")
    if streams[0].codec_context is None:
        raise SmilestreamError(f"{path}: its video codec is not supported")
    if not streams[0].width:
        raise SmilestreamError(f"{path}: not a video, damaged, or past the limit of {MAX_PIXELS // 10**6} megapixels")
    check_size(streams[0].width, streams[0].height, path)
    timed = container.duration and container.format.name not in _IMAGE_FORMATS
    duration_s = (container.duration or 0) / av.time_base if timed else None
    if duration_s and duration_s > MAX_DURATION_S:
        raise SmilestreamError(f"{path}: {duration_s / 3600:.0f} hours is past the limit of {MAX_DURATION_S // 3600}")
    return streams[0], duration_s


def probe_duration(path: Path) -> float | None:
    """Reads only the header, and refuses what `open_video` would refuse for it."""
    with open_container(path) as container:
        return _inspect(container, path)[1]


class Video:
    """Iterate once for the frames from `start_s` to before `end_s`, turned clockwise by `turn_deg`.

    Afterwards `damage` says where the file is broken, if it is; all that decodes is still delivered.
    """

    def __init__(self, path: Path, start_s: float = 0.0, end_s: float | None = None, turn_deg: int = 0) -> None:
        self.path, self._start_s, self._end_s = path, start_s, math.inf if end_s is None else end_s
        self.damage: str | None = None
        self._turn_deg = turn_deg
        with ExitStack() as stack:
            self._container = stack.enter_context(open_container(path))
            self._stream, duration_s = _inspect(self._container, path)
            self.clock = Clock(self._stream)
            try:
                self._start_decoding(duration_s)
            except SmilestreamError as error:
                raise SmilestreamError(f"{path}: {error}") from error
            self._resources = stack.pop_all()

    def _start_decoding(self, duration_s: float | None) -> None:
        stream, still = self._stream, self._container.format.name in _IMAGE_FORMATS
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        stream.thread_type, stream.thread_count = "AUTO", min(usable_cores() + 2, 6)  # they often wait for each other
        pictures = self._decode()
        first = next(pictures, None)
        if first is None:
            raise SmilestreamError("no frame of it decodes")
        self._pictures = itertools.chain([first], pictures)
        self._upright = Upright(first, stream.sample_aspect_ratio, self._turn_deg)
        rate = stream.average_rate or stream.guessed_rate
        rate_hz = float(rate) if rate and not still else None
        self.info = VideoInfo(*self._upright.size_wh, stream.codec_context.name, duration_s, rate_hz, still)

    def __iter__(self) -> Iterator[Frame]:
        # Decoding runs beside the caller's work, with a queue of about 16 megapixels.
        depth = max(2, min(16, 16_000_000 // (self.info.width * self.info.height)))
        return self._resources.enter_context(closing(ahead(self._frames(), depth)))

    def _frames(self) -> Generator[Frame, None, None]:
        for index, picture in enumerate(self._pictures):
            time_s = self.clock(picture)
            if time_s > MAX_DURATION_S:
                raise SmilestreamError(f"{self.path}: runs past the limit of {MAX_DURATION_S // 3600} hours")
            if time_s >= self._end_s - 1e-9:
                return
            if time_s >= self._start_s - 1e-9:
                yield self._upright(picture, time_s, index)

    def _decode(self) -> Iterator[av.VideoFrame]:
        for packet in itertools.chain(self._packets(), [None]):  # None drains the decoder
            try:
                for picture in self._stream.decode(packet):
                    if picture.is_corrupt:
                        self._note("damaged")
                    yield picture
            except av.FFmpegError:
                self._note("damaged")

    def _packets(self) -> Iterator[av.Packet]:
        reached_s, previous_s, count = 0.0, None, 0
        try:
            for packet in self._container.demux():
                if not packet.size:
                    continue
                if (stamp := packet.pts if packet.pts is not None else packet.dts) is not None:
                    time_s = stamp * float(packet.time_base)
                    length_s = (
                        packet.duration * float(packet.time_base)
                        if packet.duration
                        else time_s - (previous_s or time_s)
                    )
                    reached_s, previous_s = max(reached_s, time_s + length_s), time_s
                if packet.stream is self._stream:
                    count += 1
                    # Transport streams flag the seam between two joined recordings; real loss shows when decoding.
                    if packet.is_corrupt and self._container.format.name != "mpegts":
                        self._note("damaged")
                    yield packet
        except (av.FFmpegError, OSError, IndexError):  # PyAV raises IndexError on a stream that the header lacks
            self._note("unreadable")
        # The header's count of frames is exact where there is one; otherwise its duration has to do.
        promised_s = (self._container.duration or 0) / av.time_base
        if self._stream.frames and self._container.format.name == "avi":
            promised_s = self._stream.frames * float(self._stream.time_base or 0)
        if not 0 < self._stream.frames <= count and reached_s < promised_s - _SHORTFALL_S:
            self._note(f"cut short of its {promised_s:.1f} s")

    def _note(self, what: str) -> None:
        self.damage = self.damage or f"{what} at about {self.clock.time_s:.1f} s"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()


def open_video(path: str | Path, start_s: float = 0.0, end_s: float | None = None) -> Video:
    """A context manager that iterates over the frames of a video file or a still image."""
    return Video(Path(path), start_s, end_s)
