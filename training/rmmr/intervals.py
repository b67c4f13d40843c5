"""Effects and importances with intervals, from a bootstrap over the raters, or the stimuli.

A penalty pulls effects towards zero, and an interval around a shrunken effect would miss the true one. So the
features that the model has kept are fitted again with hardly any penalty. Each resample takes one Newton step
from that fit, which agrees with a whole fit to first order, and shares one Hessian with all the others.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax, stdtrit
from threadpoolctl import threadpool_limits

from smilestream.training.rmmr.estimator import RMMR, importances
from smilestream.training.rmmr.problem import Problem
from smilestream.training.rmmr.solver import Solver

RESAMPLES = 200
_RELAXED = 0.1  # what is left of the features' penalty: enough for an emotion that a level never gets
_DAMPING = 1e-6
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


@dataclass(frozen=True)
class Levels:
    """Where a term's effect is told: at each of its levels, or at five quantiles."""

    columns: tuple[int, ...]
    values: np.ndarray  # (levels, columns)
    design: np.ndarray  # (levels, the whole basis), zero outside the term

    def effects(self, coef: np.ndarray) -> np.ndarray:
        """(levels, emotions), against the mean of these levels."""
        return (self.design - self.design.mean(axis=0)) @ coef


def term_levels(model: RMMR, X: np.ndarray) -> list[Levels]:
    levels = []
    assert model.basis_
    for group, columns in enumerate(model.basis_.terms_):
        ticks = [np.unique(X[:, column]) for column in columns]
        if model.basis_.kinds[columns[0]] in ("cubic", "linear") and len(ticks[0]) > len(_QUANTILES) + 2:
            ticks = [np.unique(np.quantile(X[:, columns[0]], _QUANTILES, method="nearest"))]
        rows = np.tile(X[0], (len(values := np.array(list(itertools.product(*ticks)))), 1))
        rows[:, columns] = values
        levels.append(Levels(columns, values, model.design(rows) * (model.groups_ == group)))
    return levels


@dataclass(frozen=True)
class Interval:
    estimate: np.ndarray
    error: np.ndarray
    units: int

    def reach(self, comparisons: int = 1) -> np.ndarray:
        """Half the width at 95%, for so many of them together."""
        return stdtrit(self.units - 1, 1 - 0.025 / comparisons) * self.error

    @property
    def low(self) -> np.ndarray:
        return self.estimate - self.reach()

    @property
    def high(self) -> np.ndarray:
        return self.estimate + self.reach()


def bootstrap(
    model: RMMR, X: np.ndarray, counts: np.ndarray, rater: np.ndarray | None, unit: np.ndarray
) -> list[Interval]:
    """Of the importances, then of each kept term's effects, then of each one's probabilities."""
    distinct, stimulus = np.unique(X, axis=0, return_inverse=True)
    stimulus, kept, units = stimulus.ravel(), model.kept_, int(unit.max()) + 1
    columns, levels = np.isin(model.groups_, kept), term_levels(model, X)
    design, groups = model.design(distinct)[:, columns], model.groups_[columns]
    index = np.searchsorted(model.raters_, rater) if rater is not None and len(model.raters_) else None
    problem = Problem(design, stimulus, groups, counts, index, model.raters == "group", None)
    factors = np.r_[1, np.full(len(kept), _RELAXED), np.ones(len(problem.sizes) - len(kept) - 1)]
    solver = Solver(problem, model.penalty_, model.lambda_, model.tol, factors)

    def summary(theta: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
        intercept, own, effects = problem.unpack(theta)
        coef = np.zeros_like(model.coef_)
        coef[columns] = own
        terms = [(design[:, groups == group] @ own[groups == group]).take(stimulus, axis=0) for group in kept]
        logits = np.array(terms + ([] if index is None else [effects[index]]))
        means = weights @ logits / weights.sum()
        others = intercept + means.sum(axis=0) - means
        probabilities = [softmax(others[i] + levels[group].design @ coef, axis=1) for i, group in enumerate(kept)]
        return [importances(logits, weights), *(levels[group].effects(coef) for group in kept), *probabilities]

    with threadpool_limits(1):
        fit = solver.solve(problem.pack(model.intercept_, model.coef_[columns], model.rater_effects_))
        system, residuals = (
            solver.system(fit.theta, fit.mu, _DAMPING),
            problem.weights[:, None] * fit.mu - problem.targets,
        )
        draws = []
        for times in np.random.default_rng(0).multinomial(units, np.full(units, 1 / units), RESAMPLES):
            pull = problem.backward((times[unit, None] - 1) * residuals)
            if index is not None and np.array_equal(index, unit):  # a rater who is drawn twice keeps the same effect
                pull[problem.n_fixed :] = 0
            draws.append(summary(fit.theta + system.solve(pull, accuracy=0.01), times[unit]))
    errors = (np.std(own, axis=0, ddof=1) * np.sqrt(units / (units - 1)) for own in zip(*draws, strict=True))
    return [Interval(*pair, units) for pair in zip(summary(fit.theta, np.ones(len(X))), errors, strict=True)]
