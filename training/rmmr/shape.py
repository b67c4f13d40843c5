"""The paper's features of mouth shape: coordinates, and uncentred principal components."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from smilestream.signals.mouth import MOUTH_POINTS, proportions


def coordinates(mouths: np.ndarray) -> np.ndarray:
    """The paper's set B: all x, then all y."""
    return mouths.transpose(0, 2, 1).reshape(len(mouths), -1).astype(float)


class MouthSpace(TransformerMixin, BaseEstimator):
    """Mouths (n, 30, 2) to scores (n, components) and back. The scores are the left singular vectors, as in the paper.

    `axes_` (components, 30, 2) is what a unit of each score adds to a mouth. The first three are signed, and the
    second and third ordered, so that higher scores mean a wider mouth, more teeth, and higher corners.
    """

    def __init__(self, n_components: int = 3) -> None:
        self.n_components = n_components

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        flat = np.reshape(X, (len(X), 2 * MOUTH_POINTS)).astype(float)
        _, sizes, directions = np.linalg.svd(flat, full_matrices=False)
        if len(sizes) < (count := self.n_components) or sizes[count - 1] < 1e-9 * sizes[0]:
            raise ValueError(f"the mouths vary in fewer than {count} ways, so they have fewer principal components")
        axes = directions[:count].reshape(count, MOUTH_POINTS, 2)
        width, gap, lift = proportions(axes).T
        order = [0, *([1, 2] if abs(gap[1]) >= abs(gap[2]) else [2, 1]), *range(3, count)]
        signs = np.where([width[0], gap[order[1]], lift[order[2]], *width[3:]] < np.zeros(count), -1.0, 1.0)
        self.axes_ = axes[order] * (signs * sizes[order])[:, None, None]
        self.projection_ = np.linalg.pinv(self.axes_.reshape(count, -1))  # (60, components)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.reshape(X, (len(X), -1)) @ self.projection_

    def inverse_transform(self, X: np.ndarray) -> np.ndarray:
        return np.tensordot(X, self.axes_, axes=1)
