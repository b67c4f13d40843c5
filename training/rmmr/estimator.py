"""The estimator: a warm-started path of penalised fits, and the choice of one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from smilestream.training.rmmr.bases import Mixture
from smilestream.training.rmmr.penalties import PENALTIES, Penalty
from smilestream.training.rmmr.problem import Problem
from smilestream.training.rmmr.solver import Solver

RATER_FORMS = ("each", "group", "none")
CRITERIA = ("gcv", "aic")
_CLEARLY_WORSE_AIC, _SAME_AIC = 10, 1


@dataclass(frozen=True)
class Step:
    """The fit at one λ. Coefficients are on the scale of the basis, and sum to zero over the classes."""

    lam: float
    intercept: np.ndarray  # (classes,)
    coef: np.ndarray  # (columns, classes)
    rater_effects: np.ndarray  # (raters, classes)
    df: float
    deviance: float
    explained: float  # share of the deviance of the intercept-only model
    gcv: float
    aic: float
    residual: float


class RMMR(BaseEstimator):
    """Multinomial regression with penalised groups of features and penalised rater effects.

    Parameters
    ----------
    basis : "cubic", "ordinal", "category", "linear", a list with one of them per feature, or None
        How the features are expanded. With None they are used as they are, in the `groups` given to `fit`.
    penalty : "lasso", "mcp" or "scad"
    raters : "each", "group" or "none"
        Whether each rater's effect is penalised apart, all as one group, or left out.
    tune : "gcv" or "aic"
    n_lambdas : int
        Length of the path, which is log-spaced from the λ that zeroes every group.
    lambdas : decreasing array, optional
        The path itself.
    tol : float
        Largest violation of the optimality conditions, as a share of each group's λ.
    max_effect : float
        The path stops once a rater's effect on a logit passes this: from there on the effects diverge.
    patience : int, optional
        The path ends after so many fits in a row that both criteria find worse than an earlier one, or that have
        every term and no longer change.

    Attributes
    ----------
    path_ : list of Step
    best_ : Step, with `intercept_`, `coef_`, `rater_effects_` and `lambda_` taken from it
    kept_ : the numbers of the terms that are not zero in `best_`
    raters_ : the label of each row of `rater_effects_`
    terms_ : names of the terms, the last being "rater" if there are rater effects
    importance_ : (terms, classes), each column summing to 1
    stopped_ : why the path ended early, or None
    """

    def __init__(
        self,
        basis: str | Sequence[str] | None = "cubic",
        penalty: str = "lasso",
        raters: str = "each",
        tune: str = "gcv",
        n_lambdas: int = 100,
        lambdas: ArrayLike | None = None,
        tol: float = 1e-3,
        max_effect: float = 10.0,
        patience: int | None = None,
    ) -> None:
        self.basis, self.penalty, self.raters, self.tune = basis, penalty, raters, tune
        self.n_lambdas, self.lambdas, self.tol, self.max_effect = n_lambdas, lambdas, tol, max_effect
        self.patience = patience

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        rater: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """`X` has a row per rating, `y` its picks or votes per class, and `offset` logits to add."""
        choices = {"penalty": PENALTIES, "raters": RATER_FORMS, "tune": CRITERIA}
        for name, allowed in choices.items():
            if getattr(self, name) not in allowed:
                raise ValueError(f"{name} must be one of {allowed}, not {getattr(self, name)!r}")
        features = validate_data(self, X, dtype=float)
        counts = _check_counts(y, len(features))
        self.classes_ = np.asarray(getattr(y, "columns", np.arange(counts.shape[1])))
        self.raters_, rater_index = np.zeros(0), None
        if rater is not None and self.raters != "none" and len(np.unique(rater)) > 1:
            self.raters_, rater_index = np.unique(rater, return_inverse=True)
            if len(rater_index) != len(features):
                raise ValueError(f"rater has {len(rater_index)} entries for {len(features)} ratings")

        distinct, stimulus = np.unique(features, axis=0, return_inverse=True)
        self._expand(features, groups)
        design, order = self.design(distinct), np.argsort(self.groups_, kind="stable")
        offsets = None if offset is None else np.broadcast_to(check_array(offset), counts.shape)
        problem = Problem(
            design[:, order],
            stimulus.ravel(),
            self.groups_[order],
            counts,
            rater_index,
            self.raters == "group",
            offsets,
        )
        with threadpool_limits(1):  # the matrices are small: more threads only spin
            self._follow_path(problem, counts, np.argsort(order))

        self.terms_ += ["rater"] * (rater_index is not None)
        self._fitted_on = features, rater
        return self.choose(min(self.path_, key=lambda step: getattr(step, self.tune)))

    def choose(self, step: Step) -> Self:
        """Makes a step of `path_` the best."""
        self.best_, self.lambda_, self.intercept_ = step, step.lam, step.intercept
        self.coef_, self.rater_effects_ = step.coef, step.rater_effects
        self.kept_ = np.unique(self.groups_[step.coef.any(axis=1)]).tolist()
        return self

    @property
    def importance_(self) -> np.ndarray:
        return importances(np.array(self._terms(*self._fitted_on, self.best_)))[:, :-1]

    def _expand(self, features: np.ndarray, groups: ArrayLike | None) -> None:
        names = list(getattr(self, "feature_names_in_", [f"x{column}" for column in range(features.shape[1])]))
        kinds = [self.basis] * len(names) if isinstance(self.basis, str) else self.basis
        self.basis_ = None if kinds is None else Mixture(kinds).fit(features)
        if self.basis_:
            self.groups_ = self.basis_.groups_
            self.terms_ = [":".join(names[feature] for feature in term) for term in self.basis_.terms_]
        elif groups is None:
            self.groups_, self.terms_ = np.arange(len(names)), names
        else:
            labels, self.groups_ = np.unique(groups, return_inverse=True)
            self.terms_ = [str(label) for label in labels]

    def design(self, features: np.ndarray) -> np.ndarray:
        """The columns that `coef_` weights."""
        return self.basis_.transform(features) if self.basis_ else features

    def _follow_path(self, problem: Problem, counts: np.ndarray, column_order: np.ndarray) -> None:
        picks = counts.sum(axis=1, keepdims=True)
        penalty = self.penalty_ = Penalty(self.penalty, v=1 / (4 * picks.mean()))
        null = Solver(problem, penalty, 1e3, 1e-14).solve(np.zeros(problem.shape))
        pulls = problem.norms(problem.gradient(null.mu)) / np.sqrt(np.maximum(problem.sizes, 1))
        lowest = 0.05 if len(counts) < problem.sizes.sum() else 1e-4
        default = max(pulls.max(), 1e-8) * np.geomspace(1, lowest, self.n_lambdas)
        self.lambdas_ = default if self.lambdas is None else np.asarray(self.lambdas, float)

        self.path_: list[Step] = []
        self.stopped_ = None
        theta, worse = null.theta, 0
        for lam in self.lambdas_.tolist():
            solution = Solver(problem, penalty, lam, self.tol).solve(theta)
            theta = solution.theta
            intercept, coef, effects = problem.unpack(theta)
            shift = effects.mean(axis=0) if self.raters == "group" and len(effects) else 0  # effect coding
            if self.path_ and solution.residual > self.tol:
                self.stopped_ = f"the fit no longer converges at λ = {lam:.3g}"
                return
            if self.path_ and np.abs(effects).max(initial=0) > self.max_effect:
                self.stopped_ = f"rater effects diverge from λ = {lam:.3g} on"
                return
            norms = problem.norms(theta)
            shrink = norms / np.maximum(norms + penalty.slope(norms, lam * np.sqrt(problem.sizes)) / penalty.v, 1e-300)
            df = (counts.shape[1] - 1) * (1 + float(problem.sizes @ shrink))
            deviance = 2 * len(counts) * solution.loss
            self.path_.append(
                Step(
                    lam=lam,
                    intercept=intercept + shift,
                    coef=coef[column_order],
                    rater_effects=effects - shift,
                    df=df,
                    deviance=deviance,
                    explained=1 - solution.loss / null.loss,
                    gcv=float(np.mean((counts - picks * solution.mu) ** 2)) / max(1 - df / counts.size, 1e-9) ** 2,
                    aic=deviance + 2 * df,
                    residual=solution.residual,
                )
            )
            gcv, aic = np.array([(step.gcv, step.aic) for step in self.path_]).T
            overfits = gcv[-1] > gcv.min() and aic[-1] > aic.min() + _CLEARLY_WORSE_AIC
            settled = norms[1:].all() and np.ptp(aic[-2:]) < _SAME_AIC
            worse = worse + 1 if overfits or settled else 0
            if worse == self.patience:
                return

    def _terms(self, features: np.ndarray, rater: ArrayLike | None, step: Step) -> list[np.ndarray]:
        """Each term's part of the logits. A rater who was not in the training data has no effect."""
        design = self.design(features)
        terms = [
            design[:, self.groups_ == group] @ step.coef[self.groups_ == group] for group in np.unique(self.groups_)
        ]
        if rater is not None and len(self.raters_):
            index = np.searchsorted(self.raters_, rater).clip(max=len(self.raters_) - 1)
            terms.append(step.rater_effects[index] * (self.raters_[index] == np.asarray(rater))[:, None])
        return terms

    def decision_function(
        self, X: ArrayLike, rater: ArrayLike | None = None, offset: ArrayLike | None = None, step: Step | None = None
    ) -> np.ndarray:
        """Logits from the fixed effects, plus those of `rater` if given. `step` picks another fit from `path_`."""
        check_is_fitted(self)
        step, features = step or self.best_, validate_data(self, X, dtype=float, reset=False)
        return step.intercept + sum(self._terms(features, rater, step)) + (0 if offset is None else np.asarray(offset))

    def predict_proba(
        self, X: ArrayLike, rater: ArrayLike | None = None, offset: ArrayLike | None = None, step: Step | None = None
    ) -> np.ndarray:
        return softmax(self.decision_function(X, rater, offset, step), axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable class."""
        logits = self.decision_function(X)
        return self.classes_[logits.argmax(axis=1)]

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Minus the cross-entropy against each row's shares, from the fixed effects."""
        counts = check_array(y)
        shares = counts / counts.sum(axis=1, keepdims=True)
        return float((shares * log_softmax(self.decision_function(X), axis=1)).sum(axis=1).mean())

    def importance(self, X: ArrayLike, rater: ArrayLike | None = None, step: Step | None = None) -> np.ndarray:
        """(terms, classes): each term's share of the variation in a class's logit over these ratings."""
        features = validate_data(self, X, dtype=float, reset=False)
        return importances(np.array(self._terms(features, rater, step or self.best_)))[:, :-1]


def importances(terms: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """From logits (terms, ratings, classes). A last column is for all the classes together."""
    weights = np.full(terms.shape[1], 1 / terms.shape[1]) if weights is None else weights / weights.sum()
    total = terms.sum(axis=0)
    shares = np.einsum("trk,rk->tk", terms, weights[:, None] * (total - weights @ total))
    shares = np.column_stack([shares, shares.sum(axis=1)])
    return shares / np.maximum(shares.sum(axis=0), 1e-300)


def _check_counts(y: ArrayLike, rows: int) -> np.ndarray:
    counts = check_array(y, dtype=float, ensure_min_features=2, ensure_non_negative=True, input_name="y")
    if len(counts) != rows:
        raise ValueError(f"y has {len(counts)} rows and X has {rows}")
    for axis, what in ((1, "row"), (0, "column")):
        if len(empty := np.flatnonzero(counts.sum(axis=axis) == 0)):
            raise ValueError(f"{what} {empty[0]} of y has no pick: leave it out")
    return counts
