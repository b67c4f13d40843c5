"""The exported MeshSmileNet: scores windows in batches, and says what their logits mean."""

import itertools
import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from smilestream.networks.inference import Network
from smilestream.networks.models import Models
from smilestream.smile.contract import Contract
from smilestream.smile.reasons import NOT_CALIBRATED
from smilestream.smile.results import CLASSES, POSED, SPONTANEOUS, UNCERTAIN, Verdict
from smilestream.smile.windows import Window, as_arrays
from smilestream.usage.errors import SmilestreamError
from smilestream.usage.limits import MAX_FACES

_BATCH = 4  # larger ones fall out of the processor's cache


class Scorer:
    def __init__(self, models: Models) -> None:
        self._encoder, self._head = encoder, head = models["smile_encoder"], models["smile_head"]
        if encoder.require("weights_id") != head.require("weights_id"):
            raise SmilestreamError(f"{encoder.path} and {head.path.name} come from different exports")
        classes, self.calibrated = head.require("classes", "calibrated")
        if classes != list(CLASSES):
            raise SmilestreamError(f"{head.path} has the classes {classes}, and a verdict needs {list(CLASSES)}")
        self.contract = Contract.of(encoder, head)
        self._slope, self._intercept = head.require("calibration_slope", "calibration_intercept")
        self._posed_below, self._spontaneous_above = head.require("posed_below", "spontaneous_above")
        self._tokens: dict[bytes, np.ndarray] = {}

    def score(self, given: Iterable[Window]) -> None:
        """Fills in the logit of each window that needs one."""
        windows = [window for window in dict.fromkeys(given) if not window.withheld and math.isnan(window.logit)]
        for start in range(0, len(windows), _BATCH):
            batch = windows[start : start + _BATCH]
            inputs = dict(zip(("points", "markers", "since_rise_s"), as_arrays(batch), strict=True))
            motion = self.contract.timing.motion
            inputs["tokens"] = _run(self._encoder, inputs) if motion else self._encode_steps(inputs["points"])
            logits = _run(self._head, inputs)
            for window, logit in zip(batch, logits.tolist(), strict=True):
                window.logit = logit

    def _encode_steps(self, frames: np.ndarray) -> np.ndarray:
        """(windows, steps, landmarks, 3) to tokens. A step that recent windows share is encoded once."""
        steps = frames.reshape(-1, *frames.shape[2:])
        keys = [step.tobytes() for step in steps]
        if new := {key: step for key, step in zip(keys, steps, strict=True) if key not in self._tokens}:
            self._tokens.update(zip(new, self._encoder(np.stack(list(new.values())))[0], strict=True))
        tokens = np.stack([self._tokens[key] for key in keys])
        for key in list(itertools.islice(self._tokens, max(len(self._tokens) - MAX_FACES * frames.shape[1], 0))):
            del self._tokens[key]
        return tokens.reshape(*frames.shape[:2], *tokens.shape[1:])

    def verdict(self, windows: Sequence[Window], smiling: bool = False) -> Verdict:
        """On a smile's latest windows, back to the last one that is withheld."""
        if not windows:
            return Verdict()
        known = Verdict(final=windows[-1].final, smiling=smiling)
        logits = [window.logit for window in itertools.takewhile(lambda w: not w.withheld, reversed(windows))]
        if not logits:
            return replace(known, withheld=windows[-1].withheld)
        logit = self._slope * statistics.fmean(logits) + self._intercept
        if not self.calibrated:
            return replace(known, p_spontaneous=_probability(logit), withheld=NOT_CALIBRATED)
        p = _probability(logit / 2 if windows[-1].speaking else logit)  # it was calibrated on silent smiles
        label = POSED if p < self._posed_below else SPONTANEOUS if p > self._spontaneous_above else UNCERTAIN
        return replace(known, p_spontaneous=_probability(logit), label=label)


def _run(network: Network, inputs: dict[str, np.ndarray]) -> np.ndarray:
    return network(*(inputs[name] for name in network.input_shapes))[0]


def _probability(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)
