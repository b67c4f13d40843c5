"""The FER+ landmarks file: aligned faces with their taggers' votes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from smilestream.face.align import align, complete
from smilestream.face.topology import EXPRESSIVE, RIGID
from smilestream.usage.errors import SmilestreamError

CREDIT = "FER+ votes (Barsoum et al. 2016, MIT licence) on landmarks of the FER2013 images"


@dataclass(frozen=True)
class Faces:
    points: np.ndarray  # (faces, 478, 3) aligned; NaN for the landmarks that the file lacks
    votes: np.ndarray  # (faces, emotions)
    emotions: list[str]
    is_test: np.ndarray

    @property
    def shares(self) -> np.ndarray:
        return self.votes / self.votes.sum(axis=1, keepdims=True)


def read_faces(path: Path) -> Faces:
    try:
        with np.load(path) as arrays:
            points, ids, votes, emotions, split = (
                arrays[k] for k in ("points", "landmark_ids", "votes", "emotions", "split")
            )
    except (ValueError, KeyError, TypeError, EOFError) as error:
        raise SmilestreamError(f"{path}: expected arrays points, landmark_ids, votes, emotions and split") from error
    if missing := {*EXPRESSIVE, *RIGID} - set(ids.tolist()):
        raise SmilestreamError(f"{path} lacks the landmarks {sorted(missing)}")
    return Faces(align(complete(points, ids)).points, votes.astype(float), emotions.tolist(), split == "test")
