"""Applies what is settled at a recording's end, who was there, to what was streamed before."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from smilestream.face.people import Cast
from smilestream.smile.results import Smile

NOBODY = -1  # the face of a frame without any


def settled_smiles(smiles: Iterable[Smile], cast: Cast) -> list[Smile]:
    """With their final ids, and without those of ghosts, passers-by and photographs."""
    roles = ((smile, cast.get(smile.face)) for smile in smiles)
    return [replace(smile, face=role.face, person=role.person) for smile, role in roles if role and not role.still]


@dataclass(frozen=True)
class SettledRows:
    """What becomes of each streamed row of `frames.csv`. A frame that loses all its faces keeps one empty row."""

    kept: np.ndarray
    face: np.ndarray
    person: np.ndarray  # NaN if unknown, like the next
    still: np.ndarray
    changed: bool  # whether `frames.csv` must be written again

    @staticmethod
    def of(frames: np.ndarray, streamed: np.ndarray, cast: Cast) -> SettledRows:
        roles = np.full((streamed.max(initial=0) + 2, 3), (NOBODY, np.nan, np.nan))  # the last row is nobody's
        for face, role in cast.items():
            roles[face] = np.array([role.face, role.person, role.still], float)
        face, person, still = roles[streamed].T
        starts = np.diff(frames, prepend=-1) != 0
        kept = (face != NOBODY) | (starts & ~np.isin(frames, frames[face != NOBODY]))
        return SettledRows(kept, face.astype(int), person, still, bool((face != streamed).any() or (still == 1).any()))
