"""Sources that don't wait: a camera, a network stream, or a file played at real speed."""

import ssl
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

import av
import certifi
import cv2

from smilestream.usage.errors import SmilestreamError
from smilestream.usage.limits import MAX_PIXELS
from smilestream.video.backlog import Backlog
from smilestream.video.clock import Clock
from smilestream.video.frame import Frame
from smilestream.video.gaps import MAX_GAP_S
from smilestream.video.reader import VideoInfo, open_video
from smilestream.video.upright import Upright

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_STREAM_OPTIONS = {
    "protocol_whitelist": "http,https,tcp,tls,rtp,udp,crypto",  # not "file", which a hostile playlist would ask for
    "rtsp_transport": "tcp",
    "analyzeduration": "500000",
    "max_pixels": str(MAX_PIXELS),
    "tls_verify": "1",
}
_TIMEOUT_S = 5.0
_RETRY_S = 1.0
_PERMISSION_S = 30.0


class LiveSource:
    """Iterating gives every frame that there is time for, until the source ends or `stop` is set.

    A camera or stream that breaks is opened again for as long as it takes. Frames keep counting meanwhile,
    so a gap in their `index` is frames that were dropped.
    """

    def __init__(self, source: str, stop: threading.Event, fps: float | None = None) -> None:
        self.received = self.delivered = self.dropped = self.reconnections = 0
        self.connected = False
        self.damage: str | None = None
        self._source, self._stop, self._fps = source, stop, fps
        self._upright: Upright | None = None
        self._codec, self._finite, self._clocked = "camera", False, False
        self._connect: Callable[[], Iterator[Frame]]
        if source.isdecimal():
            self.name, self._connect = f"camera-{source}", self._camera
        elif "://" in source:
            self.name, self._connect = _stream_name(source), self._stream
        else:
            self.name, self._connect = Path(source).name, self._file
        self.stem = Path(source).stem if self._connect == self._file else self.name
        self._backlog = Backlog(stop)
        self._failure: BaseException | None = None
        self._thread = threading.Thread(target=self._read, daemon=True)

    def __enter__(self) -> Self:
        """Waits for the first frame."""
        self._thread.start()
        if (first := self._backlog.peek()) is None:
            raise self._failure or SmilestreamError(f"{self.name} gave no frame")
        self.info = VideoInfo(*first.size_wh, self._codec)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(_RETRY_S)

    def __iter__(self) -> Iterator[Frame]:
        while not self._stop.is_set() and (frame := self._backlog.take()):
            self.delivered, self.dropped = self.delivered + 1, (frame.index or 0) - self.delivered
            yield frame
        if self._failure:
            self.damage = f"broken off ({self._failure})"

    def _read(self) -> None:
        try:
            self._follow()
        except BaseException as error:
            self._failure = error
        self._backlog.end()

    def _follow(self) -> None:
        time_s = arrived = shift_s = started = 0.0
        while not self._stop.is_set():
            try:
                for frame in self._connect():
                    if not self.connected:
                        self.connected, started = True, time.monotonic() - frame.time_s
                        if self.received:  # the break lasts as long as it really did, and no window spans it
                            self.reconnections += 1
                            shift_s = time_s + max(time.monotonic() - arrived, 1.1 * MAX_GAP_S)
                        shift_s -= frame.time_s
                    if self._stop.wait(started + frame.time_s - time.monotonic() if self._finite else 0):
                        return
                    time_s, arrived = frame.time_s + shift_s, time.monotonic()
                    frame.time_s, frame.index = time_s, self.received
                    self.received += 1
                    self._backlog.put(frame, can_wait=self._clocked and not self._finite)
                if self._finite:
                    return
            except SmilestreamError:
                if not self.received or self._finite:
                    raise
            if not self.received:
                return
            self.connected = False
            self._stop.wait(_RETRY_S)

    def _file(self) -> Iterator[Frame]:
        self._finite = True
        with open_video(self._source, fps=self._fps) as video:
            self._codec = video.info.codec
            yield from video
            self.damage = video.damage

    def _camera(self) -> Iterator[Frame]:
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        index = min(int(self._source), 99)  # OpenCV reads the hundreds as a choice of driver
        capture, deadline = cv2.VideoCapture(index), time.monotonic() + _PERMISSION_S
        # macOS refuses at once, and only then asks the user.
        while sys.platform == "darwin" and not capture.isOpened() and time.monotonic() < deadline:
            if self._stop.wait(_RETRY_S):
                return
            capture.open(index)
        try:
            if not capture.isOpened():
                raise SmilestreamError(f"camera {self._source} can't be opened: it is absent, in use, or not permitted")
            while capture.grab():
                time_s = time.perf_counter()  # drivers' own timestamps differ in meaning, and some give none
                ok, bgr = capture.retrieve()
                if ok:
                    yield Frame.from_bgr(bgr, time_s)
        finally:
            capture.release()

    def _stream(self) -> Iterator[Frame]:
        # PyAV's FFmpeg knows no certificates of its own.
        options = _STREAM_OPTIONS | {"ca_file": ssl.get_default_verify_paths().cafile or certifi.where()}
        try:
            with av.open(self._source, options=options, timeout=_TIMEOUT_S) as container:
                stream = container.streams.best("video")
                if not isinstance(stream, av.VideoStream):
                    raise SmilestreamError(f"{self.name} has no picture")
                self._codec, self._finite = stream.cctx.name, bool(container.duration)
                clock = Clock(stream, self._fps)
                self._clocked = clock.known
                for packet in container.demux(stream):
                    try:
                        pictures = packet.decode()
                    except av.InvalidDataError:  # as when a stream is joined between two key frames
                        continue
                    for picture in pictures:
                        self._upright = self._upright or Upright(picture, stream.sample_aspect_ratio)
                        frame = self._upright(picture, clock(picture) if self._clocked else time.perf_counter(), 0)
                        frame.after_break = clock.jumped
                        yield frame
        except av.FFmpegError as error:  # its own text would show the URL's password
            raise SmilestreamError(f"{self.name} can't be read: {error.strerror}") from None


def _stream_name(url: str) -> str:
    """The host alone: the rest of a URL may hold secrets."""
    try:
        parts = urlsplit(url)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in _SCHEMES or not parts.hostname:
        raise SmilestreamError(
            f"a stream's URL must start with {', '.join(f'{scheme}://' for scheme in _SCHEMES)} and a host"
        )
    return f"{parts.scheme}-{parts.hostname.replace(':', '-')}"
