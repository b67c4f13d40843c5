"""Fits each feature set with each penalty, and chooses among them by how they predict what they have not seen."""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from smilestream.training.rmmr.estimator import RMMR
from smilestream.training.rmmr.features import Features
from smilestream.training.rmmr.intervals import Interval, Levels, bootstrap, term_levels
from smilestream.training.rmmr.ratings import Ratings
from smilestream.training.rmmr.validation import FOLDS, HeldOut, Score, deal, fold_losses
from smilestream.usage.errors import SmilestreamError

_PATIENCE = 12


@dataclass(frozen=True)
class Plan:
    penalties: Sequence[str]
    raters: str
    tune: str | None  # None is GCV, unless that overfits
    cv_by: str | None


@dataclass(frozen=True)
class Units:
    """What is held out, or resampled."""

    name: str
    index: np.ndarray  # of each rating

    @property
    def count(self) -> int:
        return int(self.index.max()) + 1

    @property
    def plural(self) -> str:
        return {"rater": "raters", "stimulus": "stimuli"}[self.name]

    @staticmethod
    def of(ratings: Ratings, name: str | None = None) -> Units:
        """By default the raters, if there are enough of them."""
        raters = np.zeros(len(ratings.counts)) if ratings.rater is None else ratings.rater
        name = name or ("rater" if len(set(raters)) >= FOLDS else "stimulus")
        units = Units(name, np.unique(raters if name == "rater" else ratings.stimulus, return_inverse=True)[1])
        if units.count < 2:
            raise SmilestreamError(f"cross-validation by {name} needs several {units.plural}, named in a column")
        return units


@dataclass(frozen=True)
class Fit:
    features: Features  # a row per stimulus
    rows: Features  # a row per rating, with its rater's covariates last
    model: RMMR
    held_out: HeldOut
    tuned_by: str  # "none" where no feature is kept for want of evidence
    score: Score

    @property
    def average_rater(self) -> np.ndarray:
        """The intercept, with the mean effect of the covariates."""
        mean = self.model.design(self.rows.values.to_numpy()).mean(axis=0)
        return self.model.intercept_ + (mean * self._of_covariates) @ self.model.coef_

    @property
    def _of_covariates(self) -> np.ndarray:
        assert self.model.basis_
        return np.array([term[0] >= self.features.values.shape[1] for term in self.model.basis_.terms_])[
            self.model.groups_
        ]

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        """Of stimuli with these features."""
        covariates = self.rows.values.to_numpy()[[0] * len(values), values.shape[1] :]
        design = self.model.design(np.hstack([values, covariates]))
        return softmax(self.average_rater + (design * ~self._of_covariates) @ self.model.coef_, axis=1)


@dataclass(frozen=True)
class Term:
    """A feature, or an interaction, of the chosen model. One that was dropped has no intervals."""

    name: str
    labels: list[str]
    levels: Levels
    effects: Interval | None
    probabilities: Interval | None

    @property
    def is_clear(self) -> bool:
        """Whether some effect is not zero, allowing for how many there are."""
        own = self.effects
        return bool(own and (np.abs(own.estimate) > own.reach(own.estimate.size)).any())


@dataclass(frozen=True)
class Study:
    ratings: Ratings
    fits: list[Fit]
    best: Fit
    held: Units
    resampled: Units
    terms: list[Term]
    important: list[str]  # the kept terms, and "rater" if there are rater effects
    importance: Interval | None  # (important, emotions and then all of them together)


def _fit(model: RMMR, rows: pd.DataFrame, ratings: Ratings) -> RMMR:
    try:
        return model.fit(rows, pd.DataFrame(ratings.counts, columns=ratings.emotions), ratings.rater)
    except ValueError as error:
        raise SmilestreamError(str(error)) from error


def constant_features(rows: pd.DataFrame) -> list[str]:
    return [str(name) for name in rows if np.ptp(rows[name]) <= 1e-9 * rows.abs().max().max()]


def _tune(model: RMMR, held_out: HeldOut, tune: str | None) -> tuple[str, Score]:
    """Moves the model to its λ. GCV and AIC are followed blindly only if they were asked for."""
    own, tuned, frequencies = held_out.criterion, held_out.tuned, held_out.frequencies
    useful = tuned.beats(frequencies)
    sound = (own.beats(frequencies) or (useful and own.gain(frequencies)[0] > 0)) and not tuned.beats(own)
    if tune == model.tune or (tune is None and sound):
        return model.tune, own
    model.choose(model.path_[held_out.best_step * useful])
    return ("cv", tuned) if useful else ("none", frequencies)


def _winner(fits: list[Fit]) -> Fit:
    """Sixty coordinates can hardly be interpreted, so they must win by more than chance."""
    ranked = sorted(fits, key=lambda fit: fit.score.cross_entropy)
    readable = next((fit for fit in ranked if fit.features.of_mouths != "B" and fit.tuned_by != "none"), ranked[0])
    return ranked[0] if ranked[0].score.beats(readable.score) else readable


def run_study(
    sets: Sequence[Features],
    covariates: Features | None,
    ratings: Ratings,
    plan: Plan,
    executor: Executor,
    on_progress: Callable[[int, int], None],
) -> Study:
    held, resampled, counts = Units.of(ratings, plan.cv_by), Units.of(ratings), ratings.counts
    folds, designs = np.unique(deal(held.index)).tolist(), list(itertools.product(sets, plan.penalties))
    done, total = itertools.count(1), len(designs) * (1 + len(folds)) + 1

    def result(future: Future) -> Any:
        value = future.result()
        on_progress(next(done), total)
        return value

    on_progress(0, total)
    all_rows, fitting = [], []
    for features, penalty in designs:
        rows = features.take(ratings.stimulus)
        all_rows.append(rows := rows.plus(covariates) if covariates else rows)
        if len(constant := constant_features(rows.values)) == len(rows.basis):
            raise SmilestreamError(f"no feature differs between the rated stimuli ({', '.join(constant[:5])})")
        model = RMMR(rows.basis, penalty, plan.raters, "aic" if plan.tune == "aic" else "gcv", patience=_PATIENCE)
        fitting.append(executor.submit(_fit, model, rows.values, ratings))
    models, validating = [], []
    for rows, future in zip(all_rows, fitting, strict=True):
        models.append(model := result(future))
        data = rows.values.to_numpy(), counts, ratings.rater, held.index
        validating.append([executor.submit(fold_losses, model, *data, fold) for fold in folds])
    fits = []
    for (features, _), rows, model, futures in zip(designs, all_rows, models, validating, strict=True):
        held_out = HeldOut.of(list(map(result, futures)), counts, held.index)
        fits.append(Fit(features, rows, model, held_out, *_tune(model, held_out, plan.tune)))

    best = _winner(fits)
    model, X = best.model, best.rows.values.to_numpy()
    importance, rest = None, list[Interval]()
    if model.kept_:
        importance, *rest = result(executor.submit(bootstrap, model, X, counts, ratings.rater, resampled.index))
    effects, probabilities = (dict(zip(model.kept_, own, strict=False)) for own in (rest, rest[len(model.kept_) :]))
    terms = [
        Term(model.terms_[group], _labels(best.rows, levels), levels, effects.get(group), probabilities.get(group))
        for group, levels in enumerate(term_levels(model, X))
    ]
    important = [terms[group].name for group in model.kept_] + ["rater"] * bool(len(model.raters_))
    return Study(ratings, fits, best, held, resampled, terms, important, importance)


def _labels(rows: Features, levels: Levels) -> list[str]:
    names = rows.values.columns[list(levels.columns)]
    return [":".join(map(rows.label, names, values, strict=True)) for values in levels.values]
