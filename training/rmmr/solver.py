"""Minimises the penalised loss at one λ, by a damped Newton method on the groups that are not zero."""

from dataclasses import dataclass

import numpy as np

from smilestream.training.rmmr.newton import NewtonSystem
from smilestream.training.rmmr.penalties import Penalty
from smilestream.training.rmmr.problem import Problem

_MAX_STEPS = 200
_MAX_LOGIT_STEP = 3.0
_CURVATURE_BOUND = 0.5  # of the multinomial loss along a whitened group


@dataclass(frozen=True)
class Solution:
    theta: np.ndarray
    mu: np.ndarray
    loss: float
    residual: float  # the worst violation of the optimality conditions, as a share of that group's λ


class Solver:
    def __init__(
        self, problem: Problem, penalty: Penalty, lam: float, tolerance: float, factors: np.ndarray | float = 1.0
    ) -> None:
        """`factors` scale each group's λ."""
        self._problem, self._penalty, self._tolerance = problem, penalty, tolerance
        self._lam = lam * factors * np.sqrt(problem.sizes)
        self._yardstick = np.maximum(self._lam, lam)

    def solve(self, theta: np.ndarray) -> Solution:
        problem, group = self._problem, self._problem.group
        losses, mu = problem.evaluate(theta)
        damping = 1e-6
        for remaining in range(_MAX_STEPS, -1, -1):
            gradient, norms = problem.gradient(mu), problem.norms(theta)
            pull = problem.norms(gradient)
            slope = self._penalty.slope(norms, self._lam)
            total = self._with_penalty(gradient, theta, norms)
            violation = np.where(norms > 0, problem.norms(total), pull - self._lam) / self._yardstick
            if violation.max() <= self._tolerance or not remaining:
                break
            # A group leaves if a majorised step would zero it, and enters, by a hair, if the loss pulls harder than λ.
            leaving = (norms > 0) & (problem.norms(gradient - _CURVATURE_BOUND * theta) < slope)
            entering = (norms == 0) & (violation > self._tolerance / 2)
            if leaving.any() or entering.any():
                start = np.where(entering, 0.02 * (pull - self._lam) / np.maximum(pull, 1e-300), 0)
                theta = theta * ~leaving[group, None] - start[group, None] * gradient
                losses, mu = problem.evaluate(theta)
                gradient = problem.gradient(mu)
            step = self._newton_step(theta, mu, gradient, damping)
            theta, losses, mu, length = self._search(theta, step, losses, mu)
            damping = max(damping / 10, 1e-10) if length == 1 else min(max(damping * 4 / length, 1e-6), 1.0)
        return Solution(theta, mu, float(losses.sum()), float(violation.max()))

    def _with_penalty(self, gradient: np.ndarray, theta: np.ndarray, norms: np.ndarray) -> np.ndarray:
        rates = self._penalty.slope(norms, self._lam) / np.maximum(norms, 1e-300)
        return gradient + rates[self._problem.group, None] * theta

    def system(self, theta: np.ndarray, mu: np.ndarray, damping: float) -> NewtonSystem:
        problem, group = self._problem, self._problem.group
        norms = problem.norms(theta)
        active = (norms > 0) | (self._lam == 0)
        safe = np.where(norms > 0, norms, np.inf)
        unit, slope = theta / safe[group, None], self._penalty.slope(norms, self._lam)
        concavity = self._penalty.concavity(norms, self._lam)
        return NewtonSystem(problem, mu, active, unit, slope / safe, concavity, damping)

    def _newton_step(self, theta: np.ndarray, mu: np.ndarray, gradient: np.ndarray, damping: float) -> np.ndarray:
        problem, norms = self._problem, self._problem.norms(theta)
        step = self.system(theta, mu, damping).solve(self._with_penalty(gradient, theta, norms), accuracy=0.03)
        step -= step.mean(axis=1, keepdims=True)
        raters = step[problem.n_fixed :]
        raters /= np.maximum(np.abs(raters).max(axis=1) * problem.rater_scale / _MAX_LOGIT_STEP, 1)[:, None]
        return step

    def _move(self, theta: np.ndarray, step: np.ndarray) -> np.ndarray:
        """A penalised group that would pass through zero stops there."""
        moved = theta + step
        crossed = (self._problem.group_sums(moved * theta) < 0) & (
            self._penalty.slope(self._problem.norms(theta), self._lam) > 0
        )
        return moved * ~crossed[self._problem.group, None]

    def _penalties(self, theta: np.ndarray) -> np.ndarray:
        return self._penalty.value(self._problem.norms(theta), self._lam)

    def _search(
        self, theta: np.ndarray, step: np.ndarray, losses: np.ndarray, mu: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        before = losses.sum() + self._penalties(theta).sum()
        length = 1.0
        while length > 1e-4:
            moved = self._move(theta, length * step)
            if self._problem.separate_raters:
                moved = self._best_per_rater(theta, length * step, moved)
            new_losses, new_mu = self._problem.evaluate(moved)
            if new_losses.sum() + self._penalties(moved).sum() <= before + 1e-14:
                return moved, new_losses, new_mu, length
            length /= 3
        return theta, losses, mu, length

    def _best_per_rater(self, theta: np.ndarray, step: np.ndarray, moved: np.ndarray) -> np.ndarray:
        """Raters are independent given the fixed effects, so one who overshoots need not hold the others back."""
        problem = self._problem
        assert problem.rater is not None
        fixed, raters = problem.n_fixed, len(problem.rater_scale)
        options = [moved, *(np.concatenate([moved[:fixed], self._move(theta, s * step)[fixed:]]) for s in (0.3, 0.05))]
        costs = [np.bincount(problem.rater, problem.evaluate(o)[0]) + self._penalties(o)[-raters:] for o in options]
        best = np.argmin(np.array(costs) + 1e-16 * np.arange(3)[:, None], axis=0)  # a tie goes to the full step
        return np.concatenate([moved[:fixed], np.stack(options)[best, fixed + np.arange(raters)]])
