"""Measures a finished smile: its phases, size, speed and symmetry."""

import numpy as np

from smilestream.face.measures import COLUMN
from smilestream.smile.episodes import RESTING, Episode
from smilestream.smile.results import Smile, Verdict

_RATE_HZ = 60  # the curves are resampled, so that no measure depends on the camera's rate
_SMOOTHING = np.hanning(13)[1:-1] / np.hanning(13).sum()  # 0.2 s wide
_BEGUN, _FULL = 0.1, 0.9  # shares of the amplitude at the onset or offset, and at the apex
_STEADY = _RATE_HZ // 2  # samples that the state at rest and at the apex are taken over
_CURVE_POINTS = 40


def describe(
    episode: Episode,
    face: int,
    verdict: Verdict,
    emotion_names: tuple[str, ...],
    track_start_s: float,
    track_ended: bool,
) -> Smile:
    moments = episode.moments
    times = np.array([moment.time_s for moment in moments])
    measures = np.array([moment.measures for moment in moments])
    grid = np.linspace(times[0], times[-1], round((times[-1] - times[0]) * _RATE_HZ) + 1)

    def curve(name: str) -> np.ndarray:
        even = np.interp(grid, times, measures[:, COLUMN[name]])
        return np.convolve(np.pad(even, len(_SMOOTHING) // 2, mode="edge"), _SMOOTHING, mode="valid")

    left, right = curve("corner_left_iod"), curve("corner_right_iod")
    corners, eyes = (left + right) / 2, (curve("eye_left_iod") + curve("eye_right_iod")) / 2
    speed = np.gradient(corners, grid)
    first, last = (int(np.abs(grid - time_s).argmin()) for time_s in (episode.first_smiling_s, episode.last_smiling_s))
    peak = corners[first : last + 1].max()
    cut_start = bool(times[0] == track_start_s and moments[0].strength >= RESTING)
    cut_end = track_ended and moments[-1].strength >= RESTING

    rest, onset = _rest_and_edge(corners[: first + 1], peak)
    offset = len(grid) - 1 - (0 if cut_end else _rest_and_edge(corners[last:][::-1], peak)[1])
    apex = onset + int(np.argmax(corners[onset:] >= rest + _FULL * (peak - rest)))
    onset = 0 if cut_start else onset
    before, after = slice(max(onset - _STEADY, 0), onset + 1), slice(apex, min(apex + _STEADY, max(last, apex)) + 1)

    at_apex = moments[int(np.abs(times - grid[apex]).argmin())]
    pictured = min(
        (m for m in moments if m.picture is not None), key=lambda m: abs(m.time_s - grid[apex]), default=None
    )
    shown = np.interp(np.linspace(onset, offset, _CURVE_POINTS), np.arange(len(grid)), corners)
    assert at_apex.emotions is not None
    return Smile(
        face=face,
        onset_s=float(grid[onset]),
        apex_s=float(grid[apex]),
        offset_s=float(grid[offset]),
        p_spontaneous=verdict.p_spontaneous,
        verdict=verdict.label,
        no_verdict_reason=verdict.withheld,
        cut_start=cut_start,
        cut_end=cut_end,
        peak_smile=max(moment.strength for moment in moments),
        amplitude_iod=float(peak - rest),
        onset_speed_iod_s=float(speed[onset : apex + 1].max()) if apex > onset else None,
        offset_speed_iod_s=None if cut_end else float(-speed[apex : offset + 1].min()),
        asymmetry_iod=float(np.median((left - right)[after]) - np.median((left - right)[before])),
        eye_constriction_iod=float(np.median(eyes[before]) - np.median(eyes[after])),
        emotions=dict(zip(emotion_names, at_apex.emotions.tolist(), strict=True)),
        curve=np.clip((shown - shown.min()) / max(peak - shown.min(), 0.02), 0, 1).round(2).tolist(),
        picture=pictured.picture if pictured else None,
    )


def _rest_and_edge(approach: np.ndarray, peak: float) -> tuple[float, int]:
    """For the corners on their way into a smile: their lowest, and the last sample still near it."""
    rest = approach.min()
    return rest, int(np.flatnonzero(approach <= rest + _BEGUN * (peak - rest))[-1])
