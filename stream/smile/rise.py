"""Finds a smile's own rise, on which its windows are anchored, and says whether it was seen."""

from dataclasses import dataclass

import numpy as np

from smilestream.signals.history import History
from smilestream.smile.episodes import Episode

_MIN_IOD = 0.03  # a held smile wavers by up to 0.02, which the model would take for a slow, spontaneous rise
_SPAN_S = 0.4  # that a speed is taken over
_STEEP = 0.75  # of the highest speed
# A face that smiles from its first frame, and makes this share of its rise at once, was past the steepest part.
_START_S, _START_SHARE = 0.1, 0.4
_STALL_S, _STALL_SHARE = 0.15, 0.3  # how long without a new picture, and how much of the rise then shows at once


@dataclass(frozen=True)
class Rise:
    time_s: float  # when it is steepest
    happened: bool
    whole: bool  # whether its steepest part is in the pictures


def find_rise(episode: Episode, history: History) -> Rise:
    """By the frames so far. It depends on their times alone, and on no grid."""
    frames = history.since(episode.start_s)
    times, corners = history.times[frames], history["corners"][frames]
    # Only new ground counts, so coming back from a dip, as in laughter, is no rise.
    lowest = int(corners[: times.searchsorted(episode.first_smiling_s) + 1].argmin())
    reached = np.maximum.accumulate(np.where(times < times[lowest], corners[lowest], corners))
    size = reached[-1] - reached[0]

    def gained(start_s: float, end_s: float) -> np.ndarray:
        return np.interp(times + end_s, times, reached) - np.interp(times + start_s, times, reached)

    # A mean, not the fastest frame: between two steps that are about as steep, noise would make that jump.
    speeds = gained(-_SPAN_S / 2, _SPAN_S / 2)
    weights = np.maximum(speeds - _STEEP * speeds.max(), 0)
    time_s = float(weights @ (times - times[0]) / weights.sum() + times[0]) if weights.any() else float(times[0])

    ahead, from_start = gained(0, _START_S), times[0] == history.first_s and history["smile"][frames][0] > 0.5
    begun = from_start and ahead[0] >= max(_START_SHARE * size, _STEEP * ahead.max())
    fresh = history["repeated"][frames] != 1
    fresh[0] = True
    stalled = np.diff(reached[fresh])[np.diff(times[fresh]) > _STALL_S].sum() > _STALL_SHARE * size
    return Rise(time_s, bool(size >= _MIN_IOD), not (begun or stalled))
