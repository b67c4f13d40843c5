"""A decoded picture's true time."""

import math
from contextlib import suppress

import av
from av.format import Flags

from smilestream.video.container import IMAGE_FORMATS

_JUMP_S = 1.0
_REORDERING_S = 0.3  # by which a picture may come out of the decoder after its packet went in
_SLOW_MOTION_HZ = 90  # a phone that was set to 60 also says so when it had only light for 30


def may_jump(stream: av.VideoStream) -> bool:
    """Whether this is a broadcast format, whose clock starts anywhere, wraps, and starts again."""
    return Flags.ts_discont in Flags(stream.container.format.flags)


def has_timestamps(stream: av.VideoStream) -> bool:
    """Where there are none, FFmpeg invents 25 a second."""
    form = stream.container.format
    return not (Flags.no_timestamps in Flags(form.flags) or form.name in (*IMAGE_FORMATS, "mpjpeg"))


def stated_rate_hz(stream: av.VideoStream) -> float | None:
    """The container's claim, or else the bitstream's."""
    rate = (stream.average_rate or stream.guessed_rate) if has_timestamps(stream) else stream.cctx.framerate
    return float(rate) if rate else None


def _slowdown(stream: av.VideoStream, rate_hz: float) -> float:
    """Android stores slow motion and time-lapse at the rate of playback, and tags them with that of capture."""
    with suppress(KeyError, ValueError):
        capture_hz = float(stream.container.metadata["com.android.capture.fps"])
        if max(_SLOW_MOTION_HZ, 1.9 * rate_hz) <= capture_hz < 1e5 or 0 < capture_hz < rate_hz / 1.9:
            return capture_hz / rate_hz
    return 1.0


class Clock:
    """Call it with each picture in turn, for seconds from the stream's start that never run backwards.

    With `fps`, the pictures are that far apart, whatever the stream says.
    """

    def __init__(self, stream: av.VideoStream, fps: float | None = None) -> None:
        self.time_s = 0.0
        self.jumped = False  # whether the clock broke just before the latest picture
        self._tick, self._may_jump = stream.time_base or 0, may_jump(stream)
        self._stamped = has_timestamps(stream) and not fps
        stated_hz = stated_rate_hz(stream)
        self.known = bool(self._stamped or fps or stated_hz)  # if not, its times are a guess
        # How many seconds of playback one real second takes.
        self.slowdown = 1.0 if not stated_hz else fps / stated_hz if fps else _slowdown(stream, stated_hz)
        self._step_s = 1 / (fps or self.slowdown * (stated_hz or 25))  # for pictures without a timestamp
        self._by_decoding = stream.container.format.name == "avi"  # which stores no presentation times
        self.origin_s = math.inf  # the container's time of the stream's first picture, whether or not that decodes
        self._shift_s: float | None = None

    def begin(self, packet: av.Packet) -> None:
        """Give it the stream's packets before their pictures, so that damage at the start shifts no later time."""
        stamp = self.stamp(packet)
        if self._shift_s is None and stamp is not None and not packet.is_discard:
            self.origin_s = min(self.origin_s, float(stamp * self._tick))

    def stamp(self, item: av.Packet | av.VideoFrame) -> int | None:
        return item.dts if self._by_decoding else item.pts

    def restarts(self, before: int, stamp: int) -> bool:
        return (stamp - before) * float(self._tick) / self.slowdown < -_JUMP_S

    def time_of(self, stamp: int, index: int) -> float:
        """Of any picture before the clock restarts, once it has had the first."""
        return (float(stamp * self._tick) - self.origin_s) / self.slowdown if self._stamped else index * self._step_s

    def resume(self, stamp: int, time_s: float) -> None:
        """The next picture will be this one."""
        self._shift_s, self.time_s = float(stamp * self._tick) / self.slowdown - time_s, time_s - self._step_s

    def __call__(self, picture: av.VideoFrame) -> float:
        stamp = self.stamp(picture)
        if self._shift_s is None:
            first_s = float((stamp or 0) * self._tick)
            if first_s - self.origin_s < _REORDERING_S * self._by_decoding:
                self.origin_s = first_s
            self._shift_s = self.origin_s / self.slowdown
            self.time_s = (first_s - self.origin_s) / self.slowdown * self._stamped
        elif stamp is None or not self._stamped:
            self.time_s, self.jumped = self.time_s + self._step_s, False
        else:
            step_s = float(stamp * self._tick) / self.slowdown - self._shift_s - self.time_s
            self.jumped = step_s < -_JUMP_S or (self._may_jump and step_s > _JUMP_S + 2 * self._step_s)
            if step_s < -_JUMP_S:  # joined recordings start their clock again
                self._shift_s, step_s = self._shift_s + step_s - self._step_s, self._step_s
            self.time_s += max(step_s, 0)
        return self.time_s
