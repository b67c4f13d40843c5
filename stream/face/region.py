"""A turned square around a face."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from smilestream.face.topology import LEFT_EYE_OUTER, RIGHT_EYE_OUTER

MARGIN = 1.5  # the mesh was trained on crops this much larger than the face
QUARTER = math.pi / 2


@dataclass(frozen=True)
class Region:
    x: float
    y: float
    side: float
    roll_rad: float = 0.0

    @staticmethod
    def around(xy: np.ndarray) -> Region:
        """The crop for a mesh: its bounding box made square, grown, and turned so that the eyes are level."""
        columns = np.ascontiguousarray(xy.T)
        (left, top), (right, bottom) = columns.min(axis=1).tolist(), columns.max(axis=1).tolist()
        dx, dy = (xy[LEFT_EYE_OUTER] - xy[RIGHT_EYE_OUTER]).tolist()
        return Region(
            (left + right) / 2, (top + bottom) / 2, MARGIN * max(right - left, bottom - top), math.atan2(dy, dx)
        )

    def to_frame(self, pixels: int) -> np.ndarray:
        """The 2×3 matrix from a picture of this region, `pixels` a side, to the frame."""
        cos, sin = self.side * math.cos(self.roll_rad), self.side * math.sin(self.roll_rad)
        return np.array(
            [
                [cos / pixels, -sin / pixels, self.x - (cos - sin) / 2],
                [sin / pixels, cos / pixels, self.y - (sin + cos) / 2],
            ]
        )

    @property
    def quarters(self) -> int:
        """The nearest quarter turn, clockwise."""
        return round(self.roll_rad / QUARTER) % 4

    def distance(self, other: Region) -> float:
        """Between the centres, in sides of the larger."""
        return math.hypot(self.x - other.x, self.y - other.y) / max(self.side, other.side)

    def same_face(self, other: Region) -> bool:
        """Whether one's centre lies on the other's face."""
        return self.distance(other) < 0.25


def transform(xy: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Applies a 2×3 matrix to (points, 2)."""
    return cv2.transform(xy[None], matrix)[0]
