"""Writes H.264 that browsers play, with each frame at its own time."""

import math
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path
from typing import Self

import av

from smilestream.video.audio import soundtrack
from smilestream.video.container import open_container
from smilestream.video.planes import Planes
from smilestream.video.reader import Video

_TICKS = 90_000
# Without B-frames, packets come out in the order of their frames, so each one's duration is known.
# A fixed quantiser saves x264 a look at each frame, which is a quarter of its work.
X264 = {"preset": "ultrafast", "bf": "0", "x264-params": "deblock=1"}
_WHOLE = {"movflags": "+faststart"}
# In fragments of half a second, which play whenever the writer is killed. Closing makes it an ordinary file.
_LIVE = {"movflags": "+hybrid_fragmented", "frag_duration": "500000", "flush_packets": "1"}


def _quantiser(size_wh: tuple[int, int]) -> str:
    """Small pictures have small letters, which need a finer one."""
    return "28" if min(size_wh) > 500 else "23"


class VideoWriter:
    """The video starts at the first frame written. `sound` is a recording whose audio to keep, in step."""

    def __init__(self, path: Path, size_wh: tuple[int, int], sound: Video | None = None, live: bool = False) -> None:
        with ExitStack() as stack:
            self._container = av.open(str(path.absolute()), "w", format="mp4", options=_LIVE if live else _WHOLE)
            stack.callback(self._abandon)
            self._stream = stream = self._container.add_stream(
                "libx264", rate=30, options=X264 | {"qp": _quantiser(size_wh)}
            )
            stream.cctx.width, stream.cctx.height = size_wh
            stream.cctx.pix_fmt = "nv12"
            stream.time_base = stream.cctx.time_base = Fraction(1, _TICKS)
            stream.cctx.thread_type, stream.cctx.thread_count = "FRAME", 2 + math.prod(size_wh) // 1_000_000
            self._soundtrack = None
            if sound and sound.sound_from_s is not None:
                source = stack.enter_context(open_container(sound.path))
                if track := soundtrack(source, self._container):
                    self._soundtrack = track, sound.sound_from_s
                    if sound.key:  # a frame's sound may be stored a little before it
                        source.seek(round(max(sound.sound_from_s + sound.key.time_s - 2, 0) * av.time_base))
            self._resources = stack.pop_all()
        self._start_s: float | None = None
        self._pts, self._step = -1, _TICKS // 30

    def write(self, picture: Planes, time_s: float) -> None:
        if self._start_s is None:
            self._start_s = time_s
            self._stream.cctx.colorspace, self._stream.cctx.color_range = picture.colorspace, 1
        pts = max(round((time_s - self._start_s) * _TICKS), self._pts + 1)  # a repeated time gets the next tick
        if self._pts >= 0:
            self._step = pts - self._pts
        self._pts = pts
        frame = av.VideoFrame.from_numpy_buffer(picture.nv12, "nv12")
        frame.pts, frame.time_base = pts, Fraction(1, _TICKS)
        self._mux(frame, pts)

    def _mux(self, frame: av.VideoFrame | None, sound_until: int) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._step  # only the last one's counts
            self._container.mux(packet)
        if self._soundtrack and self._start_s is not None:
            track, origin_s = self._soundtrack
            track.advance(origin_s + self._start_s, sound_until / _TICKS)

    def _abandon(self) -> None:
        with suppress(av.FFmpegError):  # an earlier error is on its way, or the file is already closed
            self._container.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type | None, *_: object) -> None:
        with self._resources:
            if error is None:
                self._mux(None, self._pts + self._step)
                if self._soundtrack:
                    self._soundtrack[0].close()
                self._container.close()
