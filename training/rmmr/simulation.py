"""The simulation study of the paper's section 5, built on a user's ratings."""

import hashlib
import itertools
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.patches import Patch
from scipy.special import softmax

from smilestream.research.sheets import write_csv
from smilestream.system.files import atomic
from smilestream.system.workers import each_result
from smilestream.training.figures import PALETTE, new_figure
from smilestream.training.rmmr.estimator import CRITERIA, RMMR
from smilestream.training.rmmr.features import Features
from smilestream.training.rmmr.penalties import PENALTIES
from smilestream.training.rmmr.ratings import Ratings
from smilestream.usage.errors import SmilestreamError

VARIANCES = {"none": 0.0, "low": 0.5, "high": 1.0}  # the raters' standard deviation in logits; the paper gives none
COLUMNS = ["variance", "features", "penalty", "replication", "tune", "mae"]


@dataclass(frozen=True)
class Truth:
    logits: np.ndarray  # (ratings, emotions) from the stimuli's observed shares
    rater: np.ndarray
    picks: np.ndarray
    covariances: dict[str, np.ndarray]


def estimate_truth(ratings: Ratings) -> Truth:
    """Takes the raters' covariance from MCP and SCAD paths that have the observed shares as their offset."""
    if ratings.rater is None or len(set(ratings.rater)) < 2:
        raise SmilestreamError("the simulation needs several raters: name their column with --rater-column")
    picks = ratings.counts.sum(axis=1)
    by_stimulus = pd.DataFrame(ratings.counts / picks[:, None]).groupby(ratings.stimulus)
    # Half a rating's worth keeps an emotion that nobody gave a stimulus from having an infinite logit.
    logits = np.log(by_stimulus.transform("sum").to_numpy() + 0.5 / len(ratings.emotions))
    constant = np.zeros((len(picks), 1))
    paths = [
        RMMR(None, penalty, "group").fit(constant, ratings.counts, ratings.rater, logits).path_
        for penalty in ("mcp", "scad")
    ]
    along = [np.cov((a.rater_effects + b.rater_effects).T / 2) for a, b in zip(*paths, strict=False)]
    spreads = np.sqrt([np.diag(covariance).mean() for covariance in along])
    if not (spreads > 1e-6).any():
        raise SmilestreamError("the raters don't differ, so there is no covariance to simulate")
    covariances = {}
    for name, spread in VARIANCES.items():
        nearest = np.argmin(np.where(spreads > 1e-6, np.abs(spreads - spread), np.inf))
        covariances[name] = along[nearest] * (spread / spreads[nearest]) ** 2
    return Truth(logits, np.unique(ratings.rater, return_inverse=True)[1], picks.astype(int), covariances)


def _trial(
    truth: Truth, rows: pd.DataFrame, basis: list[str], raters: str, variance: str, penalty: str, seed: Sequence[int]
) -> dict[str, float]:
    """The mean absolute error of the conditional means, by tuning criterion."""
    random = np.random.default_rng(seed)
    effects = random.multivariate_normal(
        np.zeros(truth.logits.shape[1]), truth.covariances[variance], truth.rater.max() + 1
    )
    means = softmax(truth.logits + effects[truth.rater], axis=1)
    counts = random.multinomial(truth.picks, means)
    picked = counts.any(axis=0)
    model = RMMR(basis, penalty, raters).fit(rows, counts[:, picked], truth.rater)
    errors = {}
    for criterion in CRITERIA:
        fitted = np.zeros_like(means)
        step = model.path_[np.argmin([getattr(step, criterion) for step in model.path_])]
        fitted[:, picked] = model.predict_proba(rows, truth.rater, step=step)
        errors[criterion] = float(np.abs(fitted - means).mean())
    return errors


def simulate(
    ratings: Ratings,
    feature_sets: Sequence[Features],
    folder: Path,
    raters: str,
    replications: int,
    seed: int,
    jobs: int,
    on_progress: Callable[[int, int], None],
) -> pd.DataFrame:
    """Writes `errors.csv` and `errors.png`. Trials are kept under a digest of their inputs, so a study resumes."""
    if not (folder / "trials").is_dir() and (
        mine := [p for p in (folder / "errors.csv", folder / "errors.png") if p.exists()]
    ):
        raise SmilestreamError(f"{mine[0]} would be replaced: choose another folder")
    truth = estimate_truth(ratings)
    files: dict[tuple, Path] = {}
    todo: dict[Path, tuple] = {}
    for features in feature_sets:
        rows = features.values.iloc[ratings.stimulus]
        data = hashlib.sha256(ratings.counts.tobytes() + truth.rater.tobytes() + rows.to_numpy().tobytes()).hexdigest()
        for (level, variance), penalty, replication in itertools.product(
            enumerate(VARIANCES), PENALTIES, range(replications)
        ):
            path = folder / "trials" / f"{data[:16]}-{raters}-{seed}-{variance}-{penalty}-{replication}.json"
            files[variance, features.name, penalty, replication] = path
            if not path.exists():  # the seed gives every model the same simulated ratings
                todo[path] = (truth, rows, features.basis, raters, variance, penalty, (seed, level, replication))
    paths = list(todo)
    for done, (number, result) in enumerate(each_result(_trial, list(todo.values()), jobs), len(files) - len(todo) + 1):
        with atomic(paths[number]) as temporary:
            temporary.write_text(json.dumps(result), encoding="utf-8")
        on_progress(done, len(files))
    records = [(*trial, *error) for trial, path in files.items() for error in json.loads(path.read_bytes()).items()]
    write_csv(folder / "errors.csv", COLUMNS, records)
    errors = pd.DataFrame(records, columns=COLUMNS)
    _box_plots(errors, folder / "errors.png")
    return errors


def _box_plots(errors: pd.DataFrame, path: Path) -> None:
    sets = list(dict.fromkeys(errors["features"]))
    figure = new_figure(1 + 3 * len(sets), 7.5)
    axes = figure.subplots(len(VARIANCES), len(sets), sharey="row", squeeze=False)
    for (row, variance), (column, name) in itertools.product(enumerate(VARIANCES), enumerate(sets)):
        ax, panel = axes[row, column], errors[(errors["variance"] == variance) & (errors["features"] == name)]
        for side, criterion in enumerate(CRITERIA):
            samples = [
                panel["mae"][(panel["penalty"] == penalty) & (panel["tune"] == criterion)] for penalty in PENALTIES
            ]
            style = {"boxprops": {"facecolor": PALETTE[side]}, "medianprops": {"color": "black"}}
            ax.boxplot(samples, positions=np.arange(3) + 0.36 * side - 0.18, widths=0.3, patch_artist=True, **style)
        ax.set_xticks(range(3), [penalty.upper() for penalty in PENALTIES])
        ax.set_title(f"features {name}, rater variance {variance}", fontsize=10)
    figure.supylabel("mean absolute error of the conditional means")
    legend = [Patch(color=PALETTE[side], label=criterion.upper()) for side, criterion in enumerate(CRITERIA)]
    figure.legend(handles=legend, loc="outside upper center", ncols=2, frameon=False)
    with atomic(path) as temporary:
        figure.savefig(temporary)
