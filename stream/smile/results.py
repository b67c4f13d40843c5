"""What the analysis returns. docs/outputs.md defines the fields that are also columns."""

from dataclasses import dataclass, field

import numpy as np

from smilestream.face.measures import COLUMN
from smilestream.video.frame import Frame

SPONTANEOUS, POSED, UNCERTAIN = "spontaneous", "posed", "uncertain"
CAVEAT = "A verdict is a probability, not a lie detector or a diagnosis."


@dataclass(frozen=True)
class Verdict:
    """A probability and its label, or the reason why there is neither."""

    p_spontaneous: float | None = None
    label: str | None = None
    withheld: str | None = None


@dataclass(frozen=True)
class Faces:
    """The faces of one frame, as parallel arrays in the order of their ids."""

    ids: list[int]
    points: np.ndarray  # (faces, 478, 3) in pixels of the frame
    smile: np.ndarray  # (faces,) strength from 0 to 1
    p_spontaneous: np.ndarray  # (faces,) from the current smile's latest window; NaN without one
    verdicts: list[Verdict]  # on the current smile so far
    measures: np.ndarray  # (faces, measures)
    mouths: np.ndarray  # (faces, 30, 2) the RMMR landmarks
    emotions: np.ndarray  # (faces, emotions) how the mouth would be perceived
    emotion_names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.ids)

    def measure(self, name: str) -> np.ndarray:
        """One measure of every face, by its column name in `frames.csv`."""
        return self.measures[:, COLUMN[name]]


@dataclass(frozen=True)
class Smile:
    face: int
    onset_s: float
    apex_s: float
    offset_s: float
    p_spontaneous: float | None
    verdict: str | None
    no_verdict_reason: str | None
    cut_start: bool
    cut_end: bool
    peak_smile: float
    amplitude_iod: float
    onset_speed_iod_s: float | None
    offset_speed_iod_s: float | None
    asymmetry_iod: float
    eye_constriction_iod: float
    emotions: dict[str, float]  # at the apex
    curve: list[float] = field(repr=False)  # the corners from onset to offset, evenly in time, from 0 to 1
    picture: np.ndarray | None = field(repr=False, compare=False)  # the face at the apex, RGB


@dataclass(frozen=True)
class FrameResult:
    frame: Frame
    index: int
    faces: Faces
    smiles: list[Smile]  # those that have just ended

    @property
    def time_s(self) -> float:
        return self.frame.time_s
