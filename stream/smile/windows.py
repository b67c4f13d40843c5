"""Cuts the windows that the smile model sees from a face's history."""

import math
from dataclasses import dataclass

import numpy as np

from smilestream.signals.history import SLACK_S, History

WINDOW = 16
SIGNAL_RATE_HZ = 30.0


@dataclass(frozen=True)
class Timing:
    """A window is still until `lead_s` before the smile's steepest rise, and ends at most `horizon_s` after it.

    Whatever the face did earlier says nothing about the smile, and the training clips are cut just there.
    """

    rate_hz: float
    lead_s: float
    horizon_s: float
    window: int = WINDOW  # steps of the mesh, at `rate_hz`
    signal_rate_hz: float = SIGNAL_RATE_HZ

    @property
    def signal_samples(self) -> int:
        return math.ceil((self.lead_s + self.horizon_s) * self.signal_rate_hz) + 1

    @property
    def span_s(self) -> float:
        """How far back a window reaches."""
        return max(self.window / self.rate_hz, self.signal_samples / self.signal_rate_hz)


@dataclass
class Window:
    frames: np.ndarray  # (window, landmarks, 3) aligned
    signals: np.ndarray  # (signal_samples, the model's signals)
    since_rise_s: float  # at the last sample of the signals
    withheld: str | None = None  # why it can't support a verdict
    logit: float = math.nan  # filled in when its batch has run


def steps_due(history: History, rate_hz: float) -> int:
    """How many even steps there are by now, on a grid that starts at the face's first frame."""
    return math.floor((history.now_s + SLACK_S - history.first_s) * rate_hz) + 1


def step_time_s(history: History, rate_hz: float) -> float:
    """Of the latest step."""
    return history.first_s + (steps_due(history, rate_hz) - 1) / rate_hz


def latest_steps(history: History, rate_hz: float, length: int, since_s: float = -math.inf) -> np.ndarray:
    """`length` samples, oldest first. The padding rule: the step nearest to `since_s` stands in for all before it."""
    count = steps_due(history, rate_hz)
    wanted = math.floor(min((step_time_s(history, rate_hz) - since_s) * rate_hz + 0.5, length)) + 1
    steps = np.maximum(np.arange(count - length, count), count - max(1, min(wanted, count)))
    return history.at(history.first_s + steps / rate_hz).astype(np.float32)
