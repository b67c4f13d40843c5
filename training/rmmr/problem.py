"""The multinomial loss in whitened coordinates.

The parameters are one matrix with a column per class. Its rows are the intercept, the whitened fixed
effects, then one row per rater. The design is never built: ratings point at their distinct row of
features and at their rater, so the cost grows with the ratings and not with ratings × raters.
"""

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from smilestream.training.rmmr.bases import inverse_root


class Problem:
    def __init__(
        self,
        features: np.ndarray,
        stimulus: np.ndarray,
        groups: np.ndarray,
        counts: np.ndarray,
        rater: np.ndarray | None,
        one_rater_group: bool,
        offset: np.ndarray | None,
    ) -> None:
        """Rating i has the features `features[stimulus[i]]`, whose columns are sorted by `groups`."""
        self.offset, self.stimulus, self.rater = offset, stimulus, rater
        self.targets = counts / counts.sum()
        self.weights = self.targets.sum(axis=1)
        self._ones = np.ones(counts.shape[1])  # a product sums short rows far faster than sum() does

        shares = np.bincount(stimulus, self.weights, len(features))
        self.centre = shares @ features
        centred = np.where(np.ptp(features, axis=0) > 1e-12 * np.abs(features).max(axis=0), features - self.centre, 0)
        blocks = [centred[:, groups == group] for group in np.unique(groups)]
        whiteners = [inverse_root(block.T @ (shares[:, None] * block), floor=1e-13) for block in blocks]
        self.whitener = block_diag(np.zeros((0, 0)), *whiteners)
        self.fixed = np.column_stack([np.ones(len(features)), centred @ self.whitener])
        self.n_fixed = self.fixed.shape[1]
        self.by_stimulus = _indicator(stimulus, np.ones(len(stimulus)), len(features))

        rows = [1, *(whitener.shape[1] for whitener in whiteners)]
        columns = [0, *rows[1:]]  # the intercept is not penalised
        self.rater_scale = np.zeros(0)
        self.separate_raters = rater is not None and not one_rater_group
        if rater is not None:
            shares = np.bincount(rater, self.weights)
            self.rater_scale = 1 / np.sqrt(shares if one_rater_group else shares * (1 - shares))
            self.by_rater = _indicator(rater, self.rater_scale[rater], len(shares))
            rows += [len(shares)] if one_rater_group else [1] * len(shares)
            columns += [len(shares) - 1] if one_rater_group else [1] * len(shares)
        self.group = np.repeat(np.arange(len(rows)), rows)  # of each row of the parameters
        self.sizes = np.array(columns, float)
        self.shape = (len(self.group), counts.shape[1])

    def unpack(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The intercept, the coefficients and the rater effects, on the scale of the features."""
        coef = self.whitener @ theta[1 : self.n_fixed]
        return theta[0] - self.centre @ coef, coef, theta[self.n_fixed :] * self.rater_scale[:, None]

    def pack(self, intercept: np.ndarray, coef: np.ndarray, effects: np.ndarray) -> np.ndarray:
        whitened = self.whitener.T @ coef / (self.whitener**2).sum(axis=0)[:, None]  # its columns are orthogonal
        return np.vstack([intercept + self.centre @ coef, whitened, effects / self.rater_scale[:, None]])

    def row_sums(self, values: np.ndarray) -> np.ndarray:
        return values @ self._ones

    def group_sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.group, self.row_sums(values), len(self.sizes))

    def norms(self, theta: np.ndarray) -> np.ndarray:
        return np.sqrt(self.group_sums(theta * theta))

    def forward(self, theta: np.ndarray) -> np.ndarray:
        """The design times `theta`: (ratings, classes)."""
        eta = (self.fixed @ theta[: self.n_fixed]).take(self.stimulus, axis=0)
        if self.rater is not None:
            eta += (theta[self.n_fixed :] * self.rater_scale[:, None]).take(self.rater, axis=0)
        return eta

    def backward(self, values: np.ndarray) -> np.ndarray:
        """The design's transpose times (ratings, classes)."""
        fixed = self.fixed.T @ (self.by_stimulus @ values)
        return fixed if self.rater is None else np.concatenate([fixed, self.by_rater @ values])

    def evaluate(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each rating's share of the loss, and its probabilities."""
        eta = self.forward(theta) if self.offset is None else self.forward(theta) + self.offset
        eta -= np.ascontiguousarray(eta.T).max(axis=0)[:, None]
        odds = np.exp(eta)
        total = self.row_sums(odds)
        return self.weights * np.log(total) - self.row_sums(self.targets * eta), odds / total[:, None]

    def gradient(self, mu: np.ndarray) -> np.ndarray:
        return self.backward(self.weights[:, None] * mu - self.targets)


def _indicator(index: np.ndarray, values: np.ndarray, count: int) -> sparse.csr_array:
    return sparse.csr_array((values, (index, np.arange(len(index)))), shape=(count, len(index)))
