"""Computes the stateless signals and the emotion profile, for many faces at once."""

from dataclasses import dataclass

import numpy as np

from smilestream.face.align import align, check_alignment
from smilestream.networks.models import MARKERS, Models
from smilestream.signals.catalogue import SIGNALS
from smilestream.signals.mouth import mouth_shape
from smilestream.signals.perception import PerceptionModel
from smilestream.signals.signal import Batch


@dataclass(frozen=True)
class Measured:
    points: np.ndarray  # (faces, 478, 3) aligned
    signals: np.ndarray  # (faces, SIGNALS); those with memory are NaN until the face's follower has had them
    mouths: np.ndarray  # (faces, 30, 2)
    emotions: np.ndarray  # (faces, emotions)


class Meter:
    def __init__(self, models: Models) -> None:
        self.perception = PerceptionModel(models)
        self._strength, self._marker = models["smile_strength"], Models(MARKERS)["smile_strength"]
        check_alignment(self._strength.require("alignment")[0], self._strength.path)

    def __call__(self, pixels: np.ndarray, facts: np.ndarray) -> Measured:
        aligned = align(pixels)
        signals, mouths = np.full((len(pixels), len(SIGNALS)), np.nan), mouth_shape(aligned.points)
        if not len(pixels):
            return Measured(aligned.points, signals, mouths, np.zeros((0, len(self.perception.emotions)), np.float32))
        batch = Batch(pixels, facts, aligned, self._strength(aligned.points)[0], self._marker(aligned.points)[0])
        seen = np.where(batch.fact("mouth_visible") == 0, np.float32("nan"), np.float32(1))
        for column, signal in enumerate(SIGNALS):
            if signal.compute:
                values = signal.compute(batch)
                signals[:, column] = batch.signals[signal.name] = values * seen if signal.of_mouth else values
        return Measured(aligned.points, signals, mouths * seen[:, None, None], self.perception(mouths) * seen[:, None])
