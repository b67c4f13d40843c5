"""The plain model to beat: logistic regression on whole-clip statistics of the per-frame measures."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from smilestream.face.tracked import unknown_facts
from smilestream.networks.models import Models
from smilestream.signals.catalogue import COLUMN
from smilestream.signals.meter import Meter
from smilestream.training.meshsmilenet.clips import Clip

_MEASURES = (
    *("mouth_extent_iod", "dental_show_iod", "mouth_angle_deg"),
    *("corner_left_iod", "corner_right_iod", "eye_left_iod", "eye_right_iod"),
)


def _statistics(clip: Clip) -> np.ndarray:
    measures = Meter(Models())(clip.points, unknown_facts(len(clip.points))).signals[
        :, [COLUMN[name] for name in _MEASURES]
    ]
    even = np.array(
        [np.interp(np.arange(clip.time_s[0], clip.time_s[-1], 0.1), clip.time_s, column) for column in measures.T]
    )
    steps = np.diff(even, prepend=even[:, :1])
    return np.concatenate(
        [even[:, 0], even.mean(1), even.std(1), even.max(1), steps.max(1), steps.min(1), np.abs(steps).mean(1)]
    )


def baseline_probabilities(clips: list[Clip]) -> pd.Series:
    """Out of fold. NaN for a clip without a face."""
    usable = np.flatnonzero([len(clip.time_s) > 1 for clip in clips])
    features = np.array([_statistics(clips[row]) for row in usable])
    labels, folds = np.array([(clips[row].spontaneous, clips[row].fold) for row in usable]).T
    p = np.full(len(clips), np.nan)
    for fold in np.unique(folds):
        if len(set(labels[folds != fold])) == 2:
            model = make_pipeline(StandardScaler(), LogisticRegression(alpha=20, class_weight="balanced"))
            model.fit(features[folds != fold], labels[folds != fold])
            p[usable[folds == fold]] = model.predict_proba(features[folds == fold])[:, 1]
    return pd.Series(p)
