import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from smilestream.training.rmmr.bases import CubicSplines, OrdinalSplines
from smilestream.training.rmmr.estimator import RMMR
from smilestream.training.rmmr.shape import MouthSpace


def simulate(seed, raters=40, classes=4):
    random = np.random.default_rng(seed)
    X = random.normal(size=(15, 6))[random.integers(15, size=5 * raters)]
    rater = np.repeat(np.arange(raters), 5)
    p = softmax(
        X[:, :2] @ random.normal(size=(2, classes)) * 0.6 + random.normal(size=(raters, classes))[rater] * 0.7, axis=1
    )
    return X, np.minimum(random.multinomial(random.integers(1, 4, len(X)), p), 1), rater


def worst_violation(model, step, X, Y, groups, rater, offset):
    """The optimality conditions, from the dense design and the formulas alone."""
    w = Y.sum(axis=1) / Y.sum()
    effects = step.rater_effects[rater] if len(step.rater_effects) else np.zeros(Y.shape)
    residual = w[:, None] * softmax(step.intercept + X @ step.coef + effects + offset, axis=1) - Y / Y.sum()
    terms = [(X[:, groups == g], X[:, groups == g] @ step.coef[groups == g]) for g in set(groups)]
    dummies = np.eye(rater.max() + 1)[rater]
    if model.raters == "group":
        terms.append((dummies[:, :-1] - dummies[:, -1:], effects))
    elif model.raters == "each":
        terms += [(column[:, None], column[:, None] * effects) for column in dummies.T]
    worst, v = np.linalg.norm(residual.sum(axis=0)) / step.lam, len(Y) / (4 * Y.sum())
    for columns, eta in terms:
        centred = columns - w @ columns
        white = centred @ np.linalg.inv(np.linalg.cholesky(centred.T @ (w[:, None] * centred))).T
        z, gradient, lam = white.T @ (w[:, None] * eta), white.T @ residual, step.lam * np.sqrt(columns.shape[1])
        t = np.linalg.norm(z)
        slope = {"lasso": lam, "mcp": max(lam - v * t / 4, 0), "scad": min(lam, max(4 * lam - v * t, 0) / 3)}[
            model.penalty
        ]
        worst = max(
            worst, (np.linalg.norm(gradient + slope * z / t) if t > 1e-12 else np.linalg.norm(gradient) - lam) / lam
        )
    return worst


@pytest.mark.parametrize("raters", ["each", "group", "none"])
@pytest.mark.parametrize("penalty", ["lasso", "mcp", "scad"])
@settings(max_examples=3, derandomize=True, deadline=None)
@given(seed=st.integers(0, 999))
def test_multi_pick_fits_are_optimal(penalty, raters, seed):
    X, Y, rater = simulate(seed)
    groups, offset = np.array([2, 0, 0, 1, 2, 2]), np.random.default_rng(seed).normal(size=Y.shape) * 0.2
    model = RMMR(None, penalty, raters, n_lambdas=40, tol=1e-5).fit(X, Y, rater, offset, groups)
    assert len(model.path_) > 2 and "converge" not in (model.stopped_ or "")
    assert not model.path_[0].coef.any() and model.path_[-1].explained > 0
    for step in model.path_[::3]:
        assert worst_violation(model, step, X, Y, groups, rater, offset) < 1e-4
        np.testing.assert_allclose(step.coef.sum(axis=1), 0, atol=1e-8)


def test_without_a_penalty_it_is_logistic_regression():
    X, Y, _ = simulate(1)
    rows, labels = np.nonzero(Y)
    theirs = LogisticRegression(alpha=0, tol=1e-10, max_iter=9999).fit(X[rows], labels)
    np.testing.assert_allclose(
        RMMR(None, lambdas=[1e-8]).fit(X, Y).predict_proba(X), theirs.predict_proba(X), atol=1e-4
    )


def test_vote_counts_equal_one_row_per_vote():
    X, Y, _ = simulate(2)
    rows, labels = np.nonzero(Y)
    counted, listed = (
        RMMR(None, lambdas=[0.02], tol=1e-7).fit(*data) for data in ((X, Y), (X[rows], np.eye(4)[labels]))
    )
    np.testing.assert_allclose(counted.coef_, listed.coef_, atol=1e-6)


def test_the_estimator_follows_scikit_learn():
    X, Y, rater = simulate(3)
    X, Y = pd.DataFrame(X[:, :2], columns=["a", "b"]), pd.DataFrame(Y, columns=list("wxyz"))
    model = clone(RMMR(tune="aic").set_params(n_lambdas=20)).fit(X, Y, [f"r{r}" for r in rater])
    assert model.terms_ == ["a", "b", "rater"] and set(model.predict(X)) <= set("wxyz")
    assert model.best_.aic == min(step.aic for step in model.path_) and -np.log(4) < model.score(X, Y) < 0
    np.testing.assert_allclose(model.importance_.sum(axis=0), 1)
    np.testing.assert_allclose(model.predict_proba(X, ["a stranger"] * len(X)), model.predict_proba(X))
    np.testing.assert_allclose(model.predict_proba(X + 1e6), model.predict_proba(X + 1e3))  # bounded outside the range
    with pytest.raises(ValueError, match="column 1 of y has no pick"):
        RMMR().fit(X, Y.assign(x=0, w=1))


def test_diverging_rater_effects_stop_the_path():
    X, Y, rater = simulate(4)
    model = RMMR(penalty="mcp").fit(X[:, :2], Y, rater)
    assert "diverge" in model.stopped_ and np.abs(model.path_[-1].rater_effects).max() <= 10


def test_mouth_scores_mean_extent_dental_show_and_angle():
    from mouths import make_mouths

    mouths, design = make_mouths()
    space = MouthSpace().fit(mouths)
    scores = space.transform(mouths)
    assert (np.diag(np.corrcoef(scores.T, design.T)[:3, 3:]) > 0.8).all()
    np.testing.assert_allclose(scores.T @ scores, np.eye(3), atol=1e-9)
    np.testing.assert_allclose(space.inverse_transform(scores), mouths, atol=1e-9)


@pytest.mark.parametrize(
    "name",
    [
        "paper_C_none_LASSO",
        "paper_C_none_MCP",
        "paper_C_none_SCAD",
        pytest.param("small_C_none_LASSO", marks=pytest.mark.slow),
        "small_C_one_LASSO",
    ],
)
def test_paths_match_grpnet(data, name):
    theirs = np.load(next((data / "rmmr").glob(f"{name}_single_*.npz")))
    X, Y, rater, columns = theirs["X_fixed"], theirs["Y"], theirs["rater"], theirs["X_fixed"].shape[1]
    raters, penalty = name.split("_")[2:]
    model = RMMR(None, penalty.lower(), "group" if raters == "one" else raters, tol=1e-7)
    fit = {"rater": rater, "groups": theirs["group"][:columns]}
    np.testing.assert_allclose(model.fit(X, Y, **fit).lambdas_[: len(theirs["lam"])], theirs["lam"], rtol=1e-6)
    dummies = np.eye(len(set(rater)))[np.unique(rater, return_inverse=True)[1]]
    design = np.hstack([X, dummies[:, :-1] - dummies[:, -1:]]) if raters == "one" else X
    for i in range(len(theirs["lam"])):
        step = model.path_[i]
        np.testing.assert_allclose(
            model.predict_proba(X, rater, step=step),
            softmax(theirs["a0"][i] + design @ theirs["beta"][i], axis=1),
            atol=1e-6,
        )
        assert step.df == pytest.approx(theirs["df"][i], abs=1e-4)
        assert step.deviance == pytest.approx(theirs["nulldev"] * (1 - theirs["dev_ratio"][i]), rel=1e-7)
    np.testing.assert_allclose(
        model.importance(X, rater, model.path_[theirs["importance_index"]]), theirs["importance"], atol=1e-6
    )


@pytest.mark.parametrize(
    ("name", "basis", "columns"),
    [
        ("paper_C_none_LASSO", CubicSplines(), ["PC1", "PC2", "PC3"]),
        ("small_A_one_MCP", OrdinalSplines(), ["extent", "dental", "angle"]),
    ],
)
def test_bases_span_grpnets(data, name, basis, columns):
    from scipy.linalg import subspace_angles

    theirs = np.load(next((data / "rmmr").glob(f"{name}_*.npz")))
    ours = basis.fit_transform(pd.read_csv(data / "rmmr/stimuli.csv", index_col="smile").loc[theirs["smile"], columns])
    groups = theirs["group"][: ours.shape[1]]
    assert ours.shape == theirs["X_fixed"].shape
    for group in set(groups):
        block = theirs["X_fixed"][:, groups == group]
        same_width = [
            ours[:, basis.groups_ == g] for g in set(basis.groups_) if (basis.groups_ == g).sum() == block.shape[1]
        ]
        assert min(subspace_angles(block, candidate).max() for candidate in same_width) < 1e-6
