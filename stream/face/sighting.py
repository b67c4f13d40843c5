"""What every landmarker gives the tracker."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from smilestream.face.region import Region
from smilestream.video.frame import Frame


@dataclass(frozen=True)
class Sighting:
    """A face in one frame: where it is, and what its landmarker needs to finish the landmarks."""

    region: Region
    draft: tuple[np.ndarray, ...]
    confidence: float = math.nan  # from 0 to 1


class Landmarker(Protocol):
    left_out: bool  # whether a face was ever ignored for lack of room

    def locate(self, frame: Frame) -> list[Sighting]:
        """The faces of the next frame."""

    def refine(self, sightings: list[Sighting]) -> np.ndarray:
        """(sightings, 478, 3) in pixels. Keeps no state, so it may run later, on many frames at once."""
