"""Cuts the windows that the smile model sees from a face's history."""

import math
from dataclasses import dataclass

import numpy as np

from smilestream.signals.history import History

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


@dataclass(eq=False)
class Window:
    frames: np.ndarray  # (window, landmarks, 3) aligned
    signals: np.ndarray  # (signal_samples, the model's signals)
    since_rise_s: float  # at its end
    withheld: str | None = None  # why it can't support a verdict
    final: bool = True  # whether it is its smile's last
    logit: float = math.nan  # filled in when its batch has run


def samples(history: History, rate_hz: float, length: int, anchor_s: float, end: float, start_s: float) -> np.ndarray:
    """`length` even samples, the last `end` steps after the anchor. That at `start_s` stands in for all before it."""
    times = anchor_s + (end - np.arange(length)[::-1]) / rate_hz
    return history.at(np.maximum(times, start_s)).astype(np.float32)
