"""Calibration, and scores with intervals that respect that clips come in people."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import mannwhitneyu
from sklearn.linear_model import LogisticRegression

from smilestream.smile.results import SPONTANEOUS

Metric = Callable[[np.ndarray, np.ndarray], float]  # of (is spontaneous, probability)
BINS = 5
_DRAWS = 1000


def truth(scores: pd.DataFrame) -> np.ndarray:
    return (scores["label"] == SPONTANEOUS).to_numpy()


def fit_calibration(scores: pd.DataFrame) -> tuple[float, float]:
    """Platt scaling of out-of-fold logits, for equal odds beforehand: a dataset's mix of smiles is not the world's."""
    known = scores.dropna(subset="logit")
    if known["label"].nunique() < 2:
        return 0.0, 0.0
    model = LogisticRegression(class_weight="balanced").fit(known[["logit"]].to_numpy(), truth(known))
    return max(float(model.coef_[0, 0]), 0.0), float(model.intercept_[0]) * bool(model.coef_[0, 0] > 0)


def calibrate_by_fold(scores: pd.DataFrame) -> pd.Series:
    """Each fold's probabilities, calibrated on the other folds. NaN for a clip without a score."""
    p = pd.Series(np.nan, scores.index)
    for fold, rows in scores.groupby("fold"):
        slope, intercept = fit_calibration(scores[scores["fold"] != fold])
        p[rows.index] = expit(slope * rows["logit"] + intercept)
    return p


def hits(y: np.ndarray, p: np.ndarray) -> np.ndarray:
    """1 where right, 0 where wrong, and a half for a probability of exactly 0.5."""
    return (1 + np.sign(p - 0.5) * np.where(y, 1, -1)) / 2


def accuracy(y: np.ndarray, p: np.ndarray) -> float:
    return float(hits(y, p).mean())


def class_mean(y: np.ndarray, values: np.ndarray) -> float:
    return float(values[y].mean() + values[~y].mean()) / 2 if 0 < y.sum() < len(y) else np.nan


def balanced_accuracy(y: np.ndarray, p: np.ndarray) -> float:
    return class_mean(y, hits(y, p))


def auc(y: np.ndarray, p: np.ndarray) -> float:
    """Through the U statistic: a report takes thousands, and scikit-learn's own is several times slower."""
    pairs = y.sum() * (~y).sum()
    return float(mannwhitneyu(p[y], p[~y], method="asymptotic").statistic / pairs) if pairs else np.nan


def reliability(y: np.ndarray, p: np.ndarray) -> np.ndarray:
    """For equal-count bins: (share of the clips, mean probability, share spontaneous).

    The two classes weigh the same, because the probabilities are calibrated for that.
    """
    weights = 1 / np.where(y, y.sum(), (~y).sum())
    weights /= weights.sum()
    bins = np.array_split(np.argsort(p, kind="stable"), min(BINS, len(p)))
    return np.array([(weights[rows].sum(), *np.average([p[rows], y[rows]], 1, weights[rows])) for rows in bins])


def calibration_error(y: np.ndarray, p: np.ndarray) -> float:
    share, said, found = reliability(y, p).T
    return float(share @ np.abs(said - found))


METRICS: dict[str, Metric] = {
    "AUC": auc,
    "Balanced accuracy": balanced_accuracy,
    "Accuracy": accuracy,
    "Calibration error": calibration_error,
}


def bootstrap(subjects: pd.Series, statistic: Callable[[np.ndarray], float]) -> np.ndarray:
    """`statistic` of the rows of people drawn with replacement."""
    people = list(pd.Series(np.arange(len(subjects))).groupby(subjects.to_numpy()).indices.values())
    draws = np.random.default_rng(0).integers(len(people), size=(_DRAWS, len(people)))
    values = np.array([statistic(np.concatenate([people[person] for person in draw])) for draw in draws])
    return values[np.isfinite(values)]


def with_interval(scores: pd.DataFrame, metric: Metric, values: pd.Series) -> tuple[float, float, float]:
    """The metric and its 95% interval. A clip without a score counts as 0.5."""
    y, p = truth(scores), values.fillna(0.5).to_numpy()
    draws = bootstrap(scores["subject"], lambda rows: metric(y[rows], p[rows]))
    low, high = np.quantile(draws, [0.025, 0.975]) if len(draws) else (np.nan, np.nan)
    return metric(y, p), low, high


def paired_test(scores: pd.DataFrame, ours: pd.Series, theirs: pd.Series) -> tuple[float, float, float, float]:
    """The gain in AUC, its 95% interval, and a two-sided p value."""
    y, a, b = truth(scores), ours.fillna(0.5).to_numpy(), theirs.fillna(0.5).to_numpy()
    gains = bootstrap(scores["subject"], lambda rows: auc(y[rows], a[rows]) - auc(y[rows], b[rows]))
    p_value = 2 * (min((gains <= 0).sum(), (gains >= 0).sum()) + 1) / (len(gains) + 1)
    low, high = np.quantile(gains, [0.025, 0.975])
    return auc(y, a) - auc(y, b), low, high, min(p_value, 1.0)
