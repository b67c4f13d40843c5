"""What a user can choose about an analysis."""

import math
from dataclasses import dataclass
from numbers import Real
from pathlib import Path

from smilestream.usage.errors import SmilestreamError
from smilestream.usage.limits import MAX_FACES

DEVICES = ("auto", "cpu", "cuda")
LANDMARKERS = ("onnx", "mediapipe")
SMILE_THRESHOLD = 0.6


@dataclass(frozen=True)
class Settings:
    """How frames are analysed. `models` is a folder whose models replace the shipped ones.

    `people` is how many there are, if that is known. Any others are passers-by.
    A higher `smile_threshold` finds fewer smiles.
    """

    models: Path | str | None = None
    device: str = "auto"
    landmarker: str = "onnx"
    max_faces: int = MAX_FACES
    people: int | None = None
    smile_threshold: float = SMILE_THRESHOLD

    def __post_init__(self) -> None:
        if self.device not in DEVICES:
            raise SmilestreamError(f"device must be one of {', '.join(DEVICES)}, not {self.device!r}")
        if self.landmarker not in LANDMARKERS:
            raise SmilestreamError(f"landmarker must be one of {', '.join(LANDMARKERS)}, not {self.landmarker!r}")
        if not 1 <= self.max_faces <= MAX_FACES:
            raise SmilestreamError(f"the most faces to follow must be from 1 to {MAX_FACES}, not {self.max_faces}")
        if self.people is not None and (not isinstance(self.people, int) or self.people < 1):
            raise SmilestreamError(f"the number of people must be 1 or more, not {self.people!r}")
        if not isinstance(self.smile_threshold, Real) or not 0 < self.smile_threshold < 1:
            raise SmilestreamError(f"the smile threshold must lie between 0 and 1, not {self.smile_threshold!r}")


@dataclass(frozen=True)
class Request:
    """Which part of a recording to analyse, and which optional files to write."""

    start_s: float = 0.0
    end_s: float | None = None
    video: bool = True
    landmarks: bool = False
    pictures: bool = True

    def __post_init__(self) -> None:
        if not 0 <= self.start_s < math.inf:
            raise SmilestreamError(f"the start must be 0 seconds or later, not {self.start_s:g}")
        if self.end_s is not None and not self.start_s < self.end_s < math.inf:
            raise SmilestreamError(f"the end ({self.end_s:g} s) must come after the start ({self.start_s:g} s)")
