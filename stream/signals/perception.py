"""The exported RMMR model: how people would read a mouth. It says nothing about what its owner feels."""

import numpy as np

from smilestream.face.align import check_alignment
from smilestream.networks.models import Models
from smilestream.signals.sliders import Sliders


class PerceptionModel:
    def __init__(self, models: Models) -> None:
        self._network = models["perception"]
        check_alignment(self._network.require("alignment")[0], self._network.path)
        emotions, self.seen_in, *shapes = self._network.require("emotions", "seen_in", "typical_mouth", "axes", "seen")
        self.emotions: tuple[str, ...] = tuple(emotions)
        self.sliders = Sliders(*map(np.array, shapes))

    def __call__(self, mouths: np.ndarray) -> np.ndarray:
        """(n, 30, 2) -> (n, emotions)."""
        return self._network(mouths.astype(np.float32, copy=False))[0]
