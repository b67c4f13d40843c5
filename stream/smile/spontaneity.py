"""The exported MeshSmileNet: a per-frame encoder, a window head, and what their logits mean."""

import math
import statistics
from collections.abc import Sequence

import numpy as np

from smilestream.face.measures import COLUMN
from smilestream.networks.models import Models
from smilestream.smile.episodes import Moment
from smilestream.smile.results import POSED, SPONTANEOUS, UNCERTAIN, Verdict
from smilestream.smile.windows import Timing, Window
from smilestream.usage.errors import SmilestreamError

MIN_IOD_PX = 24.0
MAX_TURN_DEG = 35.0
_MIN_RISE_IOD = 0.03  # a held smile wavers by up to 0.02
NO_RISE = "rise not seen"
TOO_SMALL, TURNED, TOO_SLOW = "face too small", "face turned too far", "frame rate too low"


class SpontaneityModel:
    def __init__(self, models: Models) -> None:
        self._encoder, self._head = models["smile_encoder"], models["smile_head"]
        if self._encoder.require("weights_id") != self._head.require("weights_id"):
            raise SmilestreamError(f"{self._encoder.path} and {self._head.path.name} come from different exports")
        (ids,) = self._encoder.require("landmark_ids")
        self.landmark_ids = np.array(ids)
        self.timing = Timing(*self._head.require("rate_hz", "lead_s", "horizon_s"))
        self.averaged, self.min_rate_hz = self._head.require("averaged_windows", "min_frame_rate_hz")
        self._slope, self._intercept = self._head.require("calibration_slope", "calibration_intercept")
        self._posed_below, self._spontaneous_above = self._head.require("posed_below", "spontaneous_above")
        self.token_shape = tuple(self._head.input_shapes["tokens"][2:])

    def encode(self, samples: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
        return list(self._encoder(np.stack(samples))[0]) if samples else []

    def score(self, windows: Sequence[Window]) -> None:
        """Fills in each window's logit."""
        if not windows:
            return
        inputs = {
            "tokens": np.stack([window.frames for window in windows]),
            "markers": np.stack([window.markers for window in windows]),
            "since_rise_s": np.array([window.since_rise_s for window in windows], np.float32),
        }
        (logits,) = self._head(*(inputs[name] for name in self._head.input_shapes))
        for window, logit in zip(windows, logits.tolist(), strict=True):
            window.logit = logit

    def probability(self, windows: Sequence[Window]) -> float:
        logit = self._slope * statistics.fmean(window.logit for window in windows) + self._intercept
        return 0.5 + 0.5 * math.tanh(logit / 2)

    def verdict(self, windows: Sequence[Window]) -> Verdict:
        p = self.probability(windows)
        return Verdict(p, POSED if p < self._posed_below else SPONTANEOUS if p > self._spontaneous_above else UNCERTAIN)

    def obstacle(self, moments: Sequence[Moment]) -> str | None:
        """Why these frames of a smile can't support a verdict, if they can't."""
        typical = np.median([moment.measures for moment in moments], axis=0)
        if typical[COLUMN["iod_px"]] < MIN_IOD_PX:
            return TOO_SMALL
        if max(abs(typical[COLUMN["yaw_deg"]]), abs(typical[COLUMN["pitch_deg"]])) > MAX_TURN_DEG:
            return TURNED
        if len(moments) - 1 < 0.9 * self.min_rate_hz * (moments[-1].time_s - moments[0].time_s):
            return TOO_SLOW
        corners = np.array([moment.corners for moment in moments])
        if (corners - np.minimum.accumulate(corners)).max() < _MIN_RISE_IOD:
            return NO_RISE  # the model would take it for a very slow one, and so for spontaneous
        return None
