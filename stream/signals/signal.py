"""What a signal is, and what it is computed from."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from smilestream.face.align import Aligned
from smilestream.face.tracked import FACT
from smilestream.signals.history import History

FLAG = "yes or no"  # the unit of a signal that is 1 or 0
MEMORY_S = 5.0  # how far back a signal can look. For more, it builds on its own last value


@dataclass(frozen=True)
class Batch:
    """Any number of faces, of any frames. `batch[name]` is a signal that comes earlier in the catalogue."""

    pixels: np.ndarray  # (faces, 478, 3)
    facts: np.ndarray  # (faces, FACTS)
    aligned: Aligned
    strength: np.ndarray  # by the model in use
    marker_strength: np.ndarray  # by the network that smile models were trained with, whatever `--models` holds
    signals: dict[str, np.ndarray] = field(default_factory=dict)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.signals[name]

    @property
    def x(self) -> np.ndarray:
        return self.aligned.points[:, :, 0]

    @property
    def y(self) -> np.ndarray:
        return self.aligned.points[:, :, 1]

    def fact(self, name: str) -> np.ndarray:
        return self.facts[:, FACT[name]]


@dataclass(frozen=True)
class Signal:
    """A number for every face in every frame. It has either `compute` or `recall`."""

    name: str
    unit: str
    meaning: str
    compute: Callable[[Batch], np.ndarray] | None = None
    recall: Callable[[History], float] | None = None  # for the newest frame of one face, from that face's past
    of_mouth: bool = False  # unknown while the mouth is hidden, like every signal that is made from it
    in_frames: bool = False  # whether frames.csv has it
    per_smile: Callable[[np.ndarray], float | bool] | None = None  # from onset to offset, for smiles.csv
