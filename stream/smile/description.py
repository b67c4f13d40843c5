"""Measures a finished smile: its phases, size, speed and symmetry."""

from collections.abc import Mapping

import numpy as np

from smilestream.signals.catalogue import SIGNALS
from smilestream.signals.history import History
from smilestream.smile.episodes import Episode
from smilestream.smile.results import Smile

_RATE_HZ = 60  # the curves are resampled, so that no measure depends on the camera's rate
_SMOOTHING = np.hanning(13)[1:-1] / np.hanning(13).sum()  # 0.2 s wide
_BEGUN, _FULL = 0.1, 0.9  # shares of the amplitude at the onset or offset, and at the apex
_STEADY = _RATE_HZ // 2  # samples that the state at rest and at the apex are taken over
_AT_ONCE_S = 0.04
_CURVE_POINTS = 40


def describe(
    face: int,
    episode: Episode,
    history: History,
    emotion_names: tuple[str, ...],
    pictures: Mapping[float, np.ndarray],
    track_ended: bool,
) -> Smile:
    """The smile that ends with the history's newest frame, without its person and verdict. `pictures` are by time."""
    frames = history.since(episode.start_s)
    times, strength = history.times[frames], history["smile"][frames]
    grid = np.linspace(times[0], times[-1], round((times[-1] - times[0]) * _RATE_HZ) + 1)

    def curve(name: str) -> np.ndarray:
        even = np.interp(grid, times, history[name][frames])
        return np.convolve(np.pad(even, len(_SMOOTHING) // 2, mode="edge"), _SMOOTHING, mode="valid")

    left, right = curve("corner_left_iod"), curve("corner_right_iod")
    corners, eyes = (left + right) / 2, (curve("eye_left_iod") + curve("eye_right_iod")) / 2
    speed = np.gradient(corners, grid)
    first, last = (int(np.abs(grid - time_s).argmin()) for time_s in (episode.first_smiling_s, episode.last_smiling_s))
    peak = corners[first : last + 1].max()
    rest, onset = _rest_and_edge(corners[: first + 1], peak)
    cut_start = bool(grid[onset] - history.first_s < _AT_ONCE_S)
    cut_end = bool(track_ended and episode.last_smiling_s == history.now_s)
    offset = len(grid) - 1 - (0 if cut_end else _rest_and_edge(corners[last:][::-1], peak)[1])
    apex = onset + int(np.argmax(corners[onset:] >= rest + _FULL * (peak - rest)))
    onset = 0 if cut_start else onset
    before, after = slice(max(onset - _STEADY, 0), onset + 1), slice(apex, min(apex + _STEADY, max(last, apex)) + 1)

    profile = history.rows[frames][np.abs(times - grid[apex]).argmin(), len(SIGNALS) :]
    pictured_s = min((t for t in pictures if t >= episode.start_s), key=lambda t: abs(t - grid[apex]), default=None)
    shown = np.interp(np.linspace(onset, offset, _CURVE_POINTS), np.arange(len(grid)), corners)
    during = slice(np.abs(times - grid[onset]).argmin(), np.abs(times - grid[offset]).argmin() + 1)
    return Smile(
        face=face,
        person=None,
        onset_s=float(grid[onset]),
        apex_s=float(grid[apex]),
        offset_s=float(grid[offset]),
        p_spontaneous=None,
        verdict=None,
        no_verdict_reason=None,
        cut_start=cut_start,
        cut_end=cut_end,
        peak_smile=float(strength.max()),
        amplitude_iod=float(peak - rest),
        onset_speed_iod_s=float(speed[onset : apex + 1].max()) if apex > onset else None,
        offset_speed_iod_s=None if cut_end else float(-speed[apex : offset + 1].min()),
        asymmetry_iod=float(np.median((left - right)[after]) - np.median((left - right)[before])),
        eye_constriction_iod=float(np.median(eyes[before]) - np.median(eyes[after])),
        signals={s.name: s.per_smile(history[s.name][frames][during]) for s in SIGNALS if s.per_smile},
        emotions=dict(zip(emotion_names, profile.tolist(), strict=True)),
        curve=np.clip((shown - shown.min()) / max(peak - shown.min(), 0.02), 0, 1).round(2).tolist(),
        picture=None if pictured_s is None else pictures[pictured_s],
    )


def _rest_and_edge(approach: np.ndarray, peak: float) -> tuple[float, int]:
    """For the corners on their way into a smile: their lowest, and the last sample still near it."""
    rest = approach.min()
    return rest, int(np.flatnonzero(approach <= rest + _BEGUN * (peak - rest))[-1])
