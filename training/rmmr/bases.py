"""Bases. Each expands the features into terms; `groups_` gives every column's term, `terms_` its features."""

import itertools
from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import validate_data

MAX_COLUMNS = 2000  # of ordinal features together, and of categories
_MOST_STIMULI_A_KNOT = 4


def inverse_root(matrix: np.ndarray, floor: float = 1e-10) -> np.ndarray:
    """W with WᵀMW = I, leaving out the directions in which the symmetric M is nearly zero."""
    values, vectors = np.linalg.eigh(matrix)
    kept = values > max(floor * values[-1], 1e-20)
    return vectors[:, kept] / np.sqrt(values[kept])


def cubic_kernel(x: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The reproducing kernel of cubic smoothing splines on [0, 1], from scaled Bernoulli polynomials."""
    x1, z1, d1 = x[:, None] - 0.5, z - 0.5, np.abs(x[:, None] - z) - 0.5
    return x1 * z1 + (x1**2 - 1 / 12) * (z1**2 - 1 / 12) / 4 - (d1**4 - d1**2 / 2 + 7 / 240) / 24


class CubicSplines(TransformerMixin, BaseEstimator):
    """A term for each feature, with knots at its quantiles. Beyond the training range a term stays constant."""

    def __init__(self, n_knots: int = 5) -> None:
        self.n_knots = n_knots

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        X = validate_data(self, X)
        self.low_, span = X.min(axis=0), np.ptp(X, axis=0)
        self.span_ = np.where(span > 1e-9 * np.abs(X).max(), span, np.inf)  # a constant feature maps to 0
        # Among very few stimuli any feature's spline would pass through them all, and so stand in for the others.
        count = np.clip(len(np.unique(X, axis=0)) // min(X.shape[1], _MOST_STIMULI_A_KNOT), 2, self.n_knots)
        self.knots_ = np.quantile((X - self.low_) / self.span_, np.linspace(0, 1, count), axis=0).T
        self.whiteners_ = [inverse_root(cubic_kernel(knots, knots)) for knots in self.knots_]
        self.groups_ = np.repeat(np.arange(X.shape[1]), [whitener.shape[1] for whitener in self.whiteners_])
        self.terms_ = [(feature,) for feature in range(X.shape[1])]
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        unit = np.clip((validate_data(self, X, reset=False) - self.low_) / self.span_, 0, 1)
        return np.hstack([cubic_kernel(x, z) @ w for x, z, w in zip(unit.T, self.knots_, self.whiteners_, strict=True)])


class OrdinalSplines(TransformerMixin, BaseEstimator):
    """A term for each ordered feature, and for every interaction among them."""

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        X = validate_data(self, X)
        self.levels_ = [np.unique(column) for column in X.T]
        if (columns := np.prod([float(len(levels)) for levels in self.levels_])) > MAX_COLUMNS:
            raise ValueError(f"these levels have {columns:.0f} combinations, past the limit of {MAX_COLUMNS}")
        self.codes_ = []
        for levels in self.levels_:
            count = len(levels)
            i, j = np.meshgrid(np.arange(1, count + 1), np.arange(1, count + 1))
            kernel = (
                1
                - np.maximum(i, j)
                + (i * (i - 1) + j * (j - 1)) / (2 * count)
                + (count - 1) * (2 * count - 1) / (6 * count)
            )
            self.codes_.append(kernel @ inverse_root(kernel))
        varying = [feature for feature, levels in enumerate(self.levels_) if len(levels) > 1]
        self.terms_ = [term for size in range(len(varying)) for term in itertools.combinations(varying, size + 1)]
        widths = [np.prod([self.codes_[feature].shape[1] for feature in term]) for term in self.terms_]
        self.groups_ = np.repeat(np.arange(len(self.terms_)), np.array(widths, int))
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """A value between two levels counts as the next one up."""
        X = validate_data(self, X, reset=False)
        mains = [
            codes[np.searchsorted(levels, column).clip(max=len(levels) - 1)]
            for column, levels, codes in zip(X.T, self.levels_, self.codes_, strict=True)
        ]
        blocks = [np.zeros((len(X), 0))]
        for term in self.terms_:
            block = np.ones((len(X), 1))
            for feature in term:
                block = (block[:, :, None] * mains[feature][:, None]).reshape(len(X), -1)
            blocks.append(block)
        return np.hstack(blocks)


class Categories(TransformerMixin, BaseEstimator):
    """A term for each feature, whose values are names. One that was never seen gets the mean of the others."""

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        self.levels_ = [np.unique(column) for column in X.T]
        if (columns := sum(map(len, self.levels_))) > MAX_COLUMNS:
            raise ValueError(f"the categories have {columns} levels, past the limit of {MAX_COLUMNS}")
        self.groups_ = np.repeat(np.arange(X.shape[1]), list(map(len, self.levels_)))
        self.terms_ = [(feature,) for feature in range(X.shape[1])]
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        blocks = [column[:, None] == levels for column, levels in zip(X.T, self.levels_, strict=True)]
        return np.hstack([block - block.mean(axis=1, keepdims=True) for block in blocks])


class Lines(TransformerMixin, BaseEstimator):
    """A straight line for each feature."""

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        self.groups_, self.terms_ = np.arange(X.shape[1]), [(feature,) for feature in range(X.shape[1])]
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return X


BASES = {"cubic": CubicSplines, "ordinal": OrdinalSplines, "category": Categories, "linear": Lines}


class Mixture(TransformerMixin, BaseEstimator):
    """Gives each feature the basis of its kind."""

    def __init__(self, kinds: Sequence[str]) -> None:
        self.kinds = kinds

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        if len(self.kinds) != X.shape[1] or not set(self.kinds) <= set(BASES):
            raise ValueError(f"basis must be None, or one of {tuple(BASES)} for all features or for each")
        self.columns_ = {kind: np.flatnonzero(np.equal(self.kinds, kind)) for kind in BASES if kind in self.kinds}
        self.parts_ = {kind: BASES[kind]().fit(X[:, columns]) for kind, columns in self.columns_.items()}
        self.groups_, self.terms_ = np.zeros(0, int), list[tuple[int, ...]]()
        for kind, part in self.parts_.items():
            self.groups_ = np.r_[self.groups_, len(self.terms_) + part.groups_]
            self.terms_ += [tuple(self.columns_[kind][list(term)].tolist()) for term in part.terms_]
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([part.transform(X[:, self.columns_[kind]]) for kind, part in self.parts_.items()])
