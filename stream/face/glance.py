"""A tiny picture of a face, cheap enough for every frame: it tells a face from its neighbours, and notices a jump."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from smilestream.face.region import Region
from smilestream.video.frame import Frame

_SAME_HALF = 0.85
_REPEATED = 0.15  # mean change of a crop's bytes. Coding a picture again mostly gives under 0.1, and a camera over 0.3
_HALVES = np.s_[:14], np.s_[:, :14], np.s_[:, 18:]


@dataclass(frozen=True)
class Glance:
    pattern: np.ndarray
    colour: tuple[float, ...]
    to_frame: np.ndarray
    crop: np.ndarray

    @staticmethod
    def of(frame: Frame, region: Region) -> Glance:
        to_frame = replace(region, side=0.6 * region.side).to_frame(32)
        crop = frame.crop(to_frame, 32)
        small = cv2.resize(crop, (16, 16), interpolation=cv2.INTER_AREA)
        grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
        mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(grey))
        return Glance((grey.ravel() - mean) / (16 * deviation + 1e-6), tuple(cv2.mean(small)[:3]), to_frame, crop)

    def change(self, other: Glance) -> float:
        """About 0.002 between a face's consecutive frames, and typically 0.35 between two people."""
        return 1 - float(self.pattern @ other.pattern) + math.dist(self.colour, other.colour) / 1000

    def has_a_half_left_in(self, frame: Frame) -> bool:
        """Whether one side has stayed the same, as it does when something moves in front of the other."""
        a, b = (cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY) for crop in (self.crop, frame.crop(self.to_frame, 32)))
        return any(cv2.matchTemplate(a[half], b[half], cv2.TM_CCOEFF_NORMED)[0, 0] > _SAME_HALF for half in _HALVES)

    def is_repeated_in(self, frame: Frame) -> bool:
        return cv2.norm(self.crop, frame.crop(self.to_frame, 32), cv2.NORM_L1) < _REPEATED * self.crop.size
