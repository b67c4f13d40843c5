"""The frames of a live source that wait for the analysis."""

import threading
import time
from collections import deque

from smilestream.video.frame import Frame

_FRAMES = 16
_MAX_BEHIND_S = 0.2


class Backlog:
    """Frames are dropped only while analysing them takes longer than they last, however unevenly they arrive."""

    def __init__(self, stop: threading.Event) -> None:
        self._stop, self._change = stop, threading.Condition()
        self._frames: deque[Frame] = deque(maxlen=_FRAMES)
        self._ended = False
        self._taken: tuple[float, float] | None = None  # the last frame's own time, and when it was taken
        self._behind_s = 0.0

    def put(self, frame: Frame, can_wait: bool) -> None:
        """A source that is timed by its arrival can't wait for room, and loses its oldest frame."""
        with self._change:
            while can_wait and len(self._frames) == _FRAMES and not self._stop.is_set():
                self._change.wait(0.1)
            self._frames.append(frame)
            self._change.notify_all()

    def end(self) -> None:
        with self._change:
            self._ended = True
            self._change.notify_all()

    def peek(self) -> Frame | None:
        """Waits for a frame. None if there will be no more."""
        with self._change:
            while not (self._frames or self._ended or self._stop.is_set()):
                self._change.wait(0.1)
            return self._frames[0] if self._frames else None

    def take(self) -> Frame | None:
        with self._change:
            time_s, taken = self._taken or (0.0, time.monotonic())
            behind_s = self._behind_s + time.monotonic() - taken if self._frames else 0.0
            if not self.peek():
                return None
            while len(self._frames) > 1 and behind_s - (self._frames[0].time_s - time_s) > _MAX_BEHIND_S:
                self._frames.popleft()
            frame = self._frames.popleft()
            self._behind_s, self._taken = max(behind_s - (frame.time_s - time_s), 0), (frame.time_s, time.monotonic())
            self._change.notify_all()
            return frame
