"""Opens a file that holds its own pictures, and finds its picture streams."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.stream import Disposition

from smilestream.usage.errors import SmilestreamError
from smilestream.usage.limits import MAX_PIXELS
from smilestream.video.upright import check_size

IMAGE_FORMATS = ["image2", "jpeg_pipe", "png_pipe", "bmp_pipe", "tiff_pipe", "webp_pipe", "ppm_pipe", "pgm_pipe"]
# FFmpeg would otherwise follow a playlist to other files and URLs, and draw text as a picture.
_FORMATS = [
    *["mov", "matroska", "avi", "mpegts", "mpeg", "mpegvideo", "flv", "ogg", "asf", "mxf", "dv", "ivf", "nut", "rm"],
    *["wtv", "dhav", "cine", "gif", "apng", "yuv4mpegpipe", "h264", "hevc", "vvc", "obu", "m4v", "mjpeg", "mpjpeg"],
    *IMAGE_FORMATS,
    *["wav", "mp3", "flac", "aac"],  # only so that the error can say "sound but no picture"
]
_SUFFIXES = """.mp4 .m4v .mov .qt .3gp .mkv .webm .avi .ts .mts .m2ts .mpg .mpeg .mod .tod .vob .flv .ogv .wmv .asf
.mxf .dv .y4m .gif .h264 .264 .h265 .265 .hevc .mjpeg .mjpg .jpg .jpeg .png .bmp .tif .tiff .webp .heic .heif .avif"""
SUFFIXES = set(_SUFFIXES.split())  # that promise pictures. What a file holds is told by its content alone


@contextmanager
def open_container(path: Path, hardware: HWAccel | None = None) -> Iterator[InputContainer]:
    if not path.is_file():
        raise SmilestreamError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    if path.stat().st_size == 0:
        raise SmilestreamError(f"{path}: the file is empty")
    # FFmpeg gets an open file, because it reads ":" and "%" in a name as a protocol and a pattern.
    with path.open("rb") as file:
        options = {"format_whitelist": ",".join(_FORMATS), "protocol_whitelist": "none", "max_pixels": str(MAX_PIXELS)}
        try:
            container = av.open(file, "r", options=options, buffer_size=1 << 18, hwaccel=hardware)
        except (av.FFmpegError, OSError) as error:
            raise SmilestreamError(
                f"{path}: not a video, or too damaged to open (playlists are not followed)"
            ) from error
        with container:
            yield container


def picture_streams(container: InputContainer, name: object) -> list[av.VideoStream]:
    """The main one first: that which players choose, or else the largest."""
    aside = Disposition.attached_pic | Disposition.timed_thumbnails
    streams = [stream for stream in container.streams.video if not stream.disposition & aside]
    if not streams:
        raise SmilestreamError(f"{name}: has {'sound but ' if container.streams.audio else ''}no picture")
    if any(stream.disposition & Disposition.dependent for stream in streams):
        raise SmilestreamError(f"{name}: is made of tiles, as a phone's HEIC photographs are: convert it to JPEG")
    if not (streams := [stream for stream in streams if stream.cctx]):
        raise SmilestreamError(f"{name}: its video codec is not supported")
    if not (streams := [stream for stream in streams if stream.cctx.width]):
        raise SmilestreamError(f"{name}: not a video, damaged, or past the limit of {MAX_PIXELS // 10**6} megapixels")
    for stream in streams:
        check_size(stream.cctx.width, stream.cctx.height, name)
    return sorted(
        streams,
        key=lambda stream: (not stream.disposition & Disposition.default, -stream.cctx.width * stream.cctx.height),
    )


def holds_pictures(path: Path) -> bool:
    try:
        with open_container(path) as container:
            return bool(picture_streams(container, path))
    except SmilestreamError, OSError:
        return False
