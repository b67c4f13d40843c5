"""Finds where smiles begin and end, one frame at a time.

Smile strength decides whether there is a smile. It saturates, so the timing comes from the mouth's corners.
"""

import math
from dataclasses import dataclass

from smilestream.signals.catalogue import SPEED_SPAN_S
from smilestream.signals.history import History

SMILING = 0.75  # the strength that a smile must hold...
MIN_HOLD_S = 0.25  # ...for this long
RESTING = 0.5  # the strength that it must stay under...
REST_S = 0.6  # ...for this long, to have ended
MAX_RISE_S = 3.0  # the longest rise that is looked for


@dataclass
class Episode:
    """When a smile happens. From `start_s` on it has some rest before it, unless its track starts first."""

    start_s: float
    first_smiling_s: float
    last_smiling_s: float
    rise_s: float = math.nan  # when the corners rose fastest
    rise_speed: float = -math.inf


class EpisodeFinder:
    """Reads one face's history. `episode` is the smile under way, if any."""

    def __init__(self, history: History) -> None:
        self.episode: Episode | None = None
        self.shows = False  # whether the newest frame looks like a smile at all
        self.may_be_apex = False  # whether it is the highest of its smile so far. An apex always is
        self._history = history
        self._smiling_since_s = math.inf
        self._active_since_s = self._active_s = -math.inf  # the current spell above RESTING
        self._earliest_s = self._highest = -math.inf

    def update(self) -> Episode | None:
        """Takes in the history's newest frame, and returns the smile that it ends, if any."""
        history, time_s = self._history, self._history.now_s
        strength, corners = float(history["smile"][-1]), float(history["corners"][-1])
        self.shows = strength >= RESTING
        if self.shows:
            if self.episode is None and time_s - self._active_s > REST_S:
                self._active_since_s, self._highest = time_s, -math.inf
            self._active_s, self._highest = time_s, max(self._highest, corners)
        self.may_be_apex = self.shows and corners >= self._highest
        self._smiling_since_s = min(self._smiling_since_s, time_s) if strength >= SMILING else math.inf
        held = time_s - self._smiling_since_s >= MIN_HOLD_S

        if self.episode is None:
            if held:
                start_s = max(self._active_since_s - REST_S, self._smiling_since_s - MAX_RISE_S, self._earliest_s)
                self.episode, history.hold_s = Episode(start_s, self._smiling_since_s, time_s), start_s
                self._look_for_rise(self.episode, start_s)
            return None

        if held:
            self.episode.last_smiling_s = time_s
        self._look_for_rise(self.episode, time_s)
        # A face whose rest looks a little like a smile never falls below RESTING.
        faded = time_s - self.episode.last_smiling_s > MAX_RISE_S and strength < SMILING
        return self.finish() if time_s - self._active_s >= REST_S or faded else None

    def finish(self) -> Episode | None:
        """Ends the smile under way, if any. Its frames stay in the history until the next one comes."""
        episode, self.episode = self.episode, None
        self._earliest_s, self._highest = self._history.now_s - REST_S / 2, -math.inf
        self._history.hold_s = math.inf
        return episode

    def _look_for_rise(self, episode: Episode, since_s: float) -> None:
        recent = self._history.since(since_s)
        speeds = self._history["corner_speed"][recent]
        if speeds[steepest := speeds.argmax()] > episode.rise_speed:
            episode.rise_speed = float(speeds[steepest])
            episode.rise_s = float(self._history.times[recent][steepest]) - SPEED_SPAN_S / 2
