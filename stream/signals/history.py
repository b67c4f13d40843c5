"""The ring buffer that holds a face's latest frames."""

import math
from collections.abc import Mapping

import numpy as np

SLACK_S = 1e-3  # keeps a timestamp that was rounded to milliseconds from putting a sample off by a frame


class History:
    """Frames at any rate, oldest first: at least those of the last `span_s`, and all from `hold_s` on.

    At the end of its memory it moves what it still needs to the front, so its frames are always one slice.
    """

    def __init__(self, shape: tuple[int, ...], span_s: float, columns: Mapping[str, int] | None = None) -> None:
        self.hold_s = math.inf
        self.first_s = self.now_s = -math.inf  # of the first frame that it ever had, and of the newest
        self._span_s, self._columns = span_s, columns or {}
        self._times, self._rows, self._count = np.empty(64), np.empty((64, *shape)), 0

    @property
    def times(self) -> np.ndarray:
        return self._times[: self._count]

    @property
    def rows(self) -> np.ndarray:
        return self._rows[: self._count]

    def __getitem__(self, name: str) -> np.ndarray:
        return self._rows[: self._count, self._columns[name]]

    def append(self, time_s: float, row: np.ndarray) -> None:
        """`time_s` must be later than the last."""
        if not self._count:
            self.first_s = time_s
        elif self._count == len(self._times):
            self._make_room()
        self._times[self._count], self._rows[self._count] = time_s, row
        self._count, self.now_s = self._count + 1, time_s

    def since(self, time_s: float) -> slice:
        return slice(int(self.times.searchsorted(time_s)), self._count)

    def at(self, times: np.ndarray) -> np.ndarray:
        """The rows at these times, by linear interpolation. The first and the last frame stand in beyond the ends."""
        after = np.minimum(self.times.searchsorted(times - SLACK_S), self._count - 1)
        before = np.maximum(after - 1, 0)
        behind = np.maximum(self._times[after] - times, 0) / np.maximum(self._times[after] - self._times[before], 1e-9)
        later = self._rows[after]
        return later + (behind * (self._rows[before] - later).T).T

    def _make_room(self) -> None:
        first = max(self.since(min(self.now_s - self._span_s, self.hold_s)).start - 1, 0)
        times, rows, self._count = self.times[first:], self.rows[first:], self._count - first
        if 2 * self._count > len(self._times):
            self._times, self._rows = np.empty(2 * self._count), np.empty((2 * self._count, *rows.shape[1:]))
        self._times[: self._count], self._rows[: self._count] = times, rows
