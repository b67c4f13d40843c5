"""Cuts the windows that the smile model sees from a face's history."""

import math
from collections.abc import Sequence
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
    motion: bool = False  # whether the model makes its steps itself, from a mesh that is sampled like the signals

    @property
    def signal_samples(self) -> int:
        return math.ceil((self.lead_s + self.horizon_s) * self.signal_rate_hz) + 1

    @property
    def mesh_samples(self) -> int:
        return self.signal_samples if self.motion else self.window

    @property
    def mesh_rate_hz(self) -> float:
        return self.signal_rate_hz if self.motion else self.rate_hz


@dataclass(eq=False)
class Window:
    frames: np.ndarray  # (mesh_samples, landmarks, 3) aligned
    signals: np.ndarray  # (signal_samples, the model's signals)
    since_rise_s: float  # at its end
    withheld: str | None = None  # why it can't support a verdict
    final: bool = True  # whether it is its smile's last
    speaking: bool = False
    logit: float = math.nan  # filled in when its batch has run


def as_arrays(windows: Sequence[Window]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A network's inputs: the frames, the signals and the seconds since the rise."""
    since_rise_s = np.array([window.since_rise_s for window in windows], np.float32)
    return np.stack([w.frames for w in windows]), np.stack([w.signals for w in windows]), since_rise_s


def samples(history: History, rate_hz: float, length: int, end_s: float, start_s: float) -> np.ndarray:
    """`length` even samples up to `end_s`. That at `start_s` stands in for all before it."""
    return history.at(np.maximum(end_s - np.arange(length)[::-1] / rate_hz, start_s)).astype(np.float32)
