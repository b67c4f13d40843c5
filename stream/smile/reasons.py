"""Every reason to withhold a verdict, with what a person at the camera can do about it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from smilestream.signals.history import History
from smilestream.smile.contract import Contract

NOT_CALIBRATED, HIDDEN = "model not calibrated", "mouth hidden"
_SIGNALS = "iod_px", "yaw_deg", "pitch_deg", "jitter"


@dataclass(frozen=True)
class Conditions:
    """How well a smile, or a face at this moment, can be seen. The defaults stand in the way of nothing."""

    iod_px: float
    yaw_deg: float
    pitch_deg: float
    jitter: float
    model: Contract
    rate_hz: float = np.inf
    hidden: bool = False
    speaking: bool = False
    rise_seen: bool = True

    @staticmethod
    def during(frames: slice, history: History, model: Contract) -> Conditions:
        times = history.times[frames]
        iod_px, yaw_deg, pitch_deg, jitter = np.median([history[name][frames] for name in _SIGNALS], axis=1)
        rate_hz = (len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 else np.inf
        return Conditions(iod_px, yaw_deg, pitch_deg, jitter, model, rate_hz)


@dataclass(frozen=True)
class Reason:
    name: str
    applies: Callable[[Conditions], bool]
    advice: str  # may name fields of the conditions, in braces


REASONS = (
    Reason(HIDDEN, lambda c: c.hidden, "Your mouth can't be seen. Uncover it, and keep it in the picture."),
    Reason("face too small", lambda c: c.iod_px < 24, "You are too far away. Come closer to the camera."),
    Reason(
        "face turned too far",
        lambda c: max(abs(c.yaw_deg), abs(c.pitch_deg)) > 35,
        "Turn your face towards the camera.",
    ),
    Reason(
        "frame rate too low",
        lambda c: c.rate_hz < 0.9 * c.model.min_frame_rate_hz,
        "Only {rate_hz:.0f} frames a second arrive, and a verdict needs {model.min_frame_rate_hz:.0f}. "
        "More light or a faster link helps.",
    ),
    # This is about the worst that training's degraded copies reach.
    Reason("picture too noisy", lambda c: c.jitter > 0.02, "The picture is too noisy. More light on your face helps."),
    # A model that has never seen speech takes its movements for those of a spontaneous smile.
    Reason("speaking", lambda c: c.speaking and not c.model.knows_speech, "For a verdict, smile without talking."),
    Reason(
        "rise not seen",
        lambda c: not c.rise_seen,
        "Relax, then smile again: the verdict rests on how a smile begins.",
    ),
)


def obstacle(conditions: Conditions) -> str | None:
    """The first reason that applies."""
    return next((reason.name for reason in REASONS if reason.applies(conditions)), None)


def advice(conditions: Conditions, withheld: str | None) -> str:
    """For what is in the way now, or else for what the current smile's verdict was withheld for."""
    name = obstacle(conditions) or withheld
    return next((reason.advice.format(**vars(conditions)) for reason in REASONS if reason.name == name), "")
