"""The paper's three uncentred principal components of mouth shape."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from smilestream.signals.mouth import CORNERS, LOWER_MIDDLE, MOUTH_POINTS, UPPER_MIDDLE


class MouthSpace(TransformerMixin, BaseEstimator):
    """Mouths (n, 30, 2) to scores (n, 3) and back. The scores are the left singular vectors, as in the paper.

    `axes_` (3, 30, 2) is what a unit of each score adds to a mouth. The axes are signed, and the last two
    ordered, so that higher scores mean a wider mouth, more teeth, and higher corners.
    """

    def fit(self, X: np.ndarray, y: None = None) -> Self:
        flat = np.reshape(X, (len(X), 2 * MOUTH_POINTS)).astype(float)
        _, sizes, directions = np.linalg.svd(flat, full_matrices=False)
        if len(sizes) < 3 or sizes[2] < 1e-9 * sizes[0]:
            raise ValueError("the mouths vary in fewer than three ways, so they have no three principal components")
        axes = directions[:3].reshape(3, MOUTH_POINTS, 2)
        x, y_up = axes[..., 0], axes[..., 1]
        width = x[:, CORNERS[1]] - x[:, CORNERS[0]]
        gap = y_up[:, UPPER_MIDDLE].mean(axis=1) - y_up[:, LOWER_MIDDLE].mean(axis=1)
        lift = y_up[:, CORNERS].mean(axis=1)
        order = [0, 1, 2] if abs(gap[1]) >= abs(gap[2]) else [0, 2, 1]
        signs = np.where([width[0] < 0, gap[order[1]] < 0, lift[order[2]] < 0], -1.0, 1.0)
        self.axes_ = axes[order] * (signs * sizes[order])[:, None, None]
        self.projection_ = np.linalg.pinv(self.axes_.reshape(3, -1))  # (60, 3)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.reshape(X, (len(X), -1)) @ self.projection_

    def inverse_transform(self, X: np.ndarray) -> np.ndarray:
        return np.tensordot(X, self.axes_, axes=1)
