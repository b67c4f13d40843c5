"""All that the half with pixels tells the half without. A result with `landmarks.npy` stores exactly this."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from smilestream.face.region import Region
from smilestream.video.frame import Frame, Unseen

# What the pixels say of a face besides its landmarks. 1 is yes, 0 is no, and NaN is unknown.
FACTS = (
    "cut",  # it may not be the face of this id's previous frame, so nothing may join the two
    "repeated",  # its picture is that of its previous frame
    "confidence",
    "mouth_visible",
    "person",  # this and the next are provisional until the recording ends
    "still",
)
FACT = {name: column for column, name in enumerate(FACTS)}
_PORTRAIT_PX = 112


@dataclass(frozen=True)
class Tracked:
    """The faces of one frame, as parallel arrays in the order of their ids."""

    frame: Frame
    index: int
    ids: list[int]
    points: np.ndarray  # (faces, 478, 3) in pixels
    facts: np.ndarray  # (faces, FACTS)
    jpegs: Sequence[np.ndarray] = ()  # portraits from a moment ago, for a frame whose pixels are gone

    def in_order(self) -> Tracked:
        if self.ids == (ids := sorted(self.ids)):
            return self
        order = list(map(self.ids.index, ids))
        jpegs = self.jpegs and [self.jpegs[place] for place in order]
        return Tracked(self.frame, self.index, ids, self.points[order], self.facts[order], jpegs)

    def portrait(self, face: int) -> np.ndarray | None:
        """A small upright picture of the n-th face, if there are pixels."""
        if isinstance(self.frame, Unseen):
            return cv2.imdecode(self.jpegs[face], cv2.IMREAD_COLOR_RGB) if self.jpegs else None
        region = Region.around(self.points[face, :, :2])
        return self.frame.crop(replace(region, side=0.85 * region.side).to_frame(_PORTRAIT_PX), _PORTRAIT_PX)


def person_of(facts: Sequence[float]) -> int | None:
    return None if math.isnan(person := facts[FACT["person"]]) else int(person)


def unknown_facts(faces: int) -> np.ndarray:
    return np.full((faces, len(FACTS)), np.nan, np.float32)


def one_face(time_s: np.ndarray, points: np.ndarray) -> list[Tracked]:
    """The frames of a face of which only the times and the landmarks, (frames, 478, 3), are known."""
    facts = unknown_facts(1)
    return [Tracked(Unseen(t), i, [0], points[i : i + 1], facts) for i, t in enumerate(time_s.tolist())]
