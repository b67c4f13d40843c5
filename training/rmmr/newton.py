"""The Newton system on the groups that are not zero, solved by conjugate gradients.

The preconditioner is the Hessian without two couplings: that between fixed effects and raters, and that between the
classes, once they are turned to the directions in which it is zero on average. That leaves a block of fixed effects for
each direction, and a small block for each rater.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from smilestream.training.rmmr.problem import Problem

_MAX_ITERATIONS = 60
_MAX_CONCAVITY = 0.97  # the share of a rater's curvature that a concave penalty may cancel


class NewtonSystem:
    """A group's penalty curves by `across` at right angles to its direction `unit`, and by −`concavity` along it."""

    def __init__(
        self,
        problem: Problem,
        mu: np.ndarray,
        active: np.ndarray,
        unit: np.ndarray,
        across: np.ndarray,
        concavity: np.ndarray,
        damping: float,
    ) -> None:
        self._problem, self._mu, self._unit = problem, mu, unit
        self._weighted = problem.weights[:, None] * mu
        self._mask = active[problem.group, None]
        self._diagonal = (across + damping)[problem.group]
        self._along = across + concavity
        classes = mu.shape[1]
        # Each rating's Hessian. The constant fills the direction that moves all classes alike, which no step takes.
        blocks = problem.weights[:, None, None] / classes**2 - self._weighted[:, :, None] * mu[:, None, :]
        blocks = blocks.reshape(len(mu), -1)
        blocks[:, :: classes + 1] += self._weighted
        self._invert_fixed(problem.by_stimulus @ blocks, across)
        self._raters = problem.n_fixed + np.flatnonzero(self._mask[problem.n_fixed :])
        if len(self._raters):
            self._invert_raters((problem.by_rater @ blocks) * problem.rater_scale[:, None], across, concavity)

    def _invert_fixed(self, blocks: np.ndarray, across: np.ndarray) -> None:
        problem, classes = self._problem, self._mu.shape[1]
        rows = self._fixed = np.flatnonzero(self._mask[: problem.n_fixed])
        x, blocks = problem.fixed[:, rows], blocks.reshape(-1, classes, classes)
        self._turn = np.linalg.eigh(blocks.sum(axis=0))[1]
        self._roots = np.empty((classes, len(rows), len(rows)))  # the inverse of each block's Cholesky factor
        for k, curvature in enumerate(np.abs(((blocks @ self._turn) * self._turn).sum(axis=1)).T):
            hessian = (scaled := x * np.sqrt(curvature)[:, None]).T @ scaled
            hessian.flat[:: len(rows) + 1] += self._diagonal[rows] * (1 + 1e-10) + 1e-12
            self._roots[k] = dtrtri(dpotrf(hessian.T, overwrite_a=True)[0], overwrite_c=True)[0].T
        # Woodbury's identity takes out each penalty's curvature along its own direction, where it has none.
        group = problem.group[rows]
        radial = (self._unit[rows] @ self._turn).T * np.sqrt(across[group])
        radial = radial[:, :, None] * (group[:, None] == np.unique(group))
        self._radial = (self._roots @ radial).reshape(classes * len(rows), -1)
        self._core = np.linalg.inv(np.eye(radial.shape[2]) - self._radial.T @ self._radial)

    def _invert_raters(self, blocks: np.ndarray, across: np.ndarray, concavity: np.ndarray) -> None:
        problem, rows, classes = self._problem, self._raters, self._mu.shape[1]
        blocks = blocks[rows - problem.n_fixed]
        blocks[:, :: classes + 1] += self._diagonal[rows, None]
        blocks = blocks.reshape(-1, classes, classes)
        if not problem.separate_raters:
            self._inverses = np.linalg.inv(blocks)
            return
        group, unit = problem.group[rows], self._unit[rows]
        inverses = np.linalg.inv(blocks - across[group, None, None] * unit[:, :, None] * unit[:, None, :])
        # Sherman–Morrison adds the concave part, as far as the block stays positive definite.
        pulled = np.einsum("rab,rb->ra", inverses, unit)
        softness = problem.row_sums(pulled * unit)
        bend = np.minimum(concavity[group], _MAX_CONCAVITY / softness)
        self._along[group] = across[group] + bend
        self._inverses = (
            inverses + (bend / (1 - bend * softness))[:, None, None] * pulled[:, :, None] * pulled[:, None, :]
        )

    def _times(self, step: np.ndarray) -> np.ndarray:
        problem = self._problem
        eta = problem.forward(step)
        product = problem.backward(self._weighted * (eta - problem.row_sums(self._mu * eta)[:, None]))
        radial = (self._along * problem.group_sums(self._unit * step))[problem.group]
        return self._mask * (product + self._diagonal[:, None] * step - radial[:, None] * self._unit)

    def _precondition(self, residual: np.ndarray) -> np.ndarray:
        result = np.zeros_like(residual)
        half = (self._roots @ (residual[self._fixed] @ self._turn).T[:, :, None]).ravel()
        half += self._radial @ (self._core @ (half @ self._radial))
        result[self._fixed] = (self._turn @ (half.reshape(len(self._turn), 1, -1) @ self._roots)[:, 0]).T
        if len(self._raters):
            result[self._raters] = np.einsum("rab,rb->ra", self._inverses, residual[self._raters])
        return result

    def solve(self, gradient: np.ndarray, accuracy: float) -> np.ndarray:
        """A descent direction: the Newton step, or as much of it as comes before negative curvature."""
        residual = -gradient * self._mask
        step, direction = np.zeros_like(residual), self._precondition(residual)
        size = first = np.vdot(residual, direction)
        for iteration in range(_MAX_ITERATIONS):
            product = self._times(direction)
            curvature = np.vdot(direction, product)
            if curvature <= 1e-3 * size:
                return step + direction if iteration else direction
            step += size / curvature * direction
            residual -= size / curvature * product
            conditioned = self._precondition(residual)
            size, previous = np.vdot(residual, conditioned), size
            if size <= accuracy**2 * first:
                break
            direction = conditioned + size / previous * direction
        return step
