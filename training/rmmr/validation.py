"""Cross-validation along a model's path: how well it predicts raters, or stimuli, that it has not seen."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax, stdtrit
from sklearn.base import clone

from smilestream.training.rmmr.estimator import RMMR

FOLDS = 5
_EVERY = 3  # the folds fit every third λ of the path
# A stranger's answers are averaged over the known raters: all of them while that is cheap, and never very few.
_CHEAP_PAIRS, _FEWEST_RATERS = 50_000, 40


def deal(unit: np.ndarray) -> np.ndarray:
    """The fold of each unit, of those numbered from 0."""
    return np.random.default_rng(0).permutation(unit.max() + 1) % FOLDS


def fold_losses(
    model: RMMR, X: np.ndarray, counts: np.ndarray, rater: np.ndarray | None, unit: np.ndarray, fold: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each unit's loss in this fold: along the fitted model's path, at the λ of its criterion, and without features."""
    test, lambdas = (deal(unit) == fold)[unit], [step.lam for step in model.path_[::_EVERY]]
    seen = counts[~test].sum(axis=0)
    rows, row_of = np.unique(X[test], axis=0, return_inverse=True)

    def loss(p: np.ndarray) -> np.ndarray:
        """Half a vote for each emotion keeps one that the fold never saw from costing infinitely much."""
        smoothed = (p * seen.sum() + 0.5) / (seen + 0.5).sum()
        return np.bincount(unit[test], -(counts[test] * np.log(smoothed)).sum(axis=1), unit.max() + 1)

    baseline = loss(seen / seen.sum())
    if np.count_nonzero(seen) < 2 or not np.ptp(X[~test], axis=0).any():
        return np.tile(baseline, (len(lambdas), 1)), baseline, baseline
    fitted = clone(model).set_params(lambdas=lambdas, patience=None)
    fitted.fit(X[~test], counts[~test][:, seen > 0], None if rater is None else rater[~test])
    design, losses, p = fitted.design(rows), [], np.zeros((len(rows), len(seen)))
    every = 1 + len(fitted.raters_) // max(2 * _FEWEST_RATERS, _CHEAP_PAIRS // len(rows))
    for step in fitted.path_:
        leanings = step.rater_effects[::every] if len(fitted.raters_) else 0
        p[:, seen > 0] = softmax((step.intercept + design @ step.coef)[:, None] + leanings, axis=2).mean(axis=1)
        losses.append(loss(p[row_of.ravel()]))
    own = losses[[step.lam for step in fitted.path_].index(fitted.lambda_)]
    return np.array(losses + losses[-1:] * (len(lambdas) - len(losses))), own, baseline


@dataclass(frozen=True)
class Score:
    """Held-out losses and picks, by unit."""

    losses: np.ndarray
    picks: np.ndarray

    @property
    def cross_entropy(self) -> float:
        return float(self.losses.sum() / self.picks.sum())

    def gain(self, other: Score) -> tuple[float, float]:
        """How much lower its cross-entropy is than the other's, and the standard error of that."""
        gain, units = other.cross_entropy - self.cross_entropy, len(self.picks)
        residuals = other.losses - self.losses - gain * self.picks
        return gain, float(np.sqrt(units / (units - 1) * residuals @ residuals) / self.picks.sum())

    def beats(self, other: Score) -> bool:
        """By more than chance: a one-sided test at 5%."""
        gain, error = self.gain(other)
        return bool(gain > max(stdtrit(len(self.picks) - 1, 0.95) * error, 1e-6))


@dataclass(frozen=True)
class HeldOut:
    along: dict[int, float]  # cross-entropy by step of the path
    tuned: Score  # each fold at the λ that the other folds prefer
    criterion: Score  # each fold at the λ of its own GCV or AIC
    frequencies: Score

    @property
    def best_step(self) -> int:
        return min(self.along, key=self.along.__getitem__)

    @staticmethod
    def of(folds: list[tuple[np.ndarray, np.ndarray, np.ndarray]], counts: np.ndarray, unit: np.ndarray) -> HeldOut:
        path, own, baseline = (np.sum(part, axis=0) for part in zip(*folds, strict=True))
        picks = np.bincount(unit, counts.sum(axis=1))
        tuned = np.sum([losses[(path - losses).sum(axis=1).argmin()] for losses, _, _ in folds], axis=0)
        along = {_EVERY * step: Score(losses, picks).cross_entropy for step, losses in enumerate(path)}
        return HeldOut(along, Score(tuned, picks), Score(own, picks), Score(baseline, picks))
