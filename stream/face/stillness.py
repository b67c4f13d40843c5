"""Tells a photograph from a person: a photograph may move and flicker, but no part of it moves by itself."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from smilestream.face.region import Region
from smilestream.video.frame import Frame

_SIDE = 48
_REFERENCE_S = 4.0  # light changes, so a picture is compared only with a recent one
_DISTURBED_S = 1.0  # around a moment when something was in front of the face
# The largest local change, in deviations of the picture's brightness, beyond what noise explains. A print stays
# under the first. A blink or a word passes the second. Only a person who stares without blinking lies below both.
_NOISE, _LIFE = 0.12, 0.4
_MIN_S = 1.5
_ALONE_S = 12.0  # the only face of a recording is far more likely a person, so it has to be stiller, or for this long


@dataclass
class Stillness:
    """Give it a face a few times a second, until it is `alive`."""

    alive: bool = False
    samples: deque[tuple[float, float, float]] = field(default_factory=deque)  # time, change, seconds since the last

    def __post_init__(self) -> None:
        self.samples = deque(self.samples, maxlen=400)
        self._reference: tuple[float, np.ndarray] | None = None
        self._time_s = self._disturbed_s = -math.inf

    def add(self, frame: Frame, region: Region) -> None:
        time_s = frame.time_s
        self.alive = self.alive or any(change > _LIFE and time_s - t > _DISTURBED_S for t, change, _ in self.samples)
        if self.alive or time_s - self._disturbed_s < _DISTURBED_S:
            return
        grey = cv2.cvtColor(frame.crop(replace(region, side=0.6 * region.side).to_frame(96), 96), cv2.COLOR_RGB2GRAY)
        small = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        picture = cv2.GaussianBlur(small.astype(np.float32), (0, 0), 1)
        if self._reference:
            self.samples.append((time_s, _local_change(self._reference[1], picture), time_s - self._time_s))
        if not self._reference or time_s - self._reference[0] > _REFERENCE_S:
            self._reference = time_s, picture
        self._time_s = time_s

    def followed_by(self, later: Stillness) -> Stillness:
        last_s = self.samples[-1][0] if self.samples else -math.inf  # both have watched where they overlap
        return Stillness(self.alive or later.alive, self.samples + deque(s for s in later.samples if s[0] > last_s))

    def disturb(self, time_s: float) -> None:
        """Something is in front of the face. It moved there by itself, so the last moments prove nothing."""
        self._disturbed_s, self._reference = time_s, None
        while not self.alive and self.samples and self.samples[-1][0] > time_s - _DISTURBED_S:
            self.samples.pop()


def is_still(tracks: Sequence[Stillness], alone: bool) -> bool:
    """Of all the tracks of one face."""
    if any(track.alive for track in tracks):
        return False
    _, changes, seconds = np.reshape([sample for track in tracks for sample in track.samples], (-1, 3)).T
    if (watched_s := seconds.sum()) < _MIN_S or changes.max() > _LIFE:
        return False
    return bool(np.quantile(changes, 0.95, method="higher") < _NOISE * (min(watched_s / _ALONE_S, 1) if alone else 1))


def _local_change(before: np.ndarray, after: np.ndarray) -> float:
    """After the whole has been moved into place, and its brightness and contrast matched."""
    try:
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-4)
        start, everywhere = np.eye(2, 3, dtype=np.float32), np.ones(after.shape, np.uint8)
        _, moved = cv2.findTransformECC(before, after, start, cv2.MOTION_AFFINE, stop, everywhere, 1)
    except cv2.error:  # the pictures have nothing in common
        return math.inf
    after = cv2.warpAffine(after, moved, (_SIDE, _SIDE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    a, b = ((inner - inner.mean()) / (inner.std() + 1e-6) for inner in (before[4:-4, 4:-4], after[4:-4, 4:-4]))
    local = np.sqrt(np.maximum(cv2.blur(np.square(a - b), (5, 5)), 0))
    return float(local.max() - 3 * min(np.median(local), 0.1))
