"""The exported RMMR model: how people would read a mouth. It says nothing about what its owner feels."""

import numpy as np

from smilestream.face.align import check_alignment
from smilestream.networks.models import Models


class PerceptionModel:
    def __init__(self, models: Models) -> None:
        self._network = models["perception"]
        check_alignment(self._network.require("alignment")[0], self._network.path)
        emotions, axes, typical, reach = self._network.require("emotions", "axes", "typical_mouth", "reach")
        self.emotions: tuple[str, ...] = tuple(emotions)
        self.typical_mouth = np.array(typical)  # (30, 2)
        self._moves = np.array(axes) * np.array(reach)[:, None, None]

    def __call__(self, mouths: np.ndarray) -> np.ndarray:
        """(n, 30, 2) -> (n, emotions)."""
        return self._network(mouths.astype(np.float32, copy=False))[0]

    def move(self, mouth: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """Changes extent, dental show and angle. An amount of 1 is half the range of the training mouths."""
        return mouth + np.tensordot(amounts, self._moves, axes=1)
