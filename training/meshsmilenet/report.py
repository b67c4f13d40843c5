"""The evaluation report: one page with the model, its rivals, its groups and its pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from smilestream.face.align import canonical_head
from smilestream.output.pages import render
from smilestream.system.files import atomic
from smilestream.training.figures import PALETTE, embed, new_figure
from smilestream.training.meshsmilenet import metrics
from smilestream.training.meshsmilenet.export import POSED_BELOW, SPONTANEOUS_ABOVE
from smilestream.training.meshsmilenet.recipes import Recipe


def _row(scores: pd.DataFrame, p: pd.Series, only: Mapping[str, metrics.Metric] = metrics.METRICS) -> list[str]:
    cells = {
        name: "{:.3f} ({:.2f} to {:.2f})".format(*metrics.with_interval(scores, metric, p))
        for name, metric in only.items()
    }
    return [cells.get(name, "").replace("nan (nan to nan)", "") for name in metrics.METRICS]


def write_report(
    folder: Path,
    recipe: Recipe,
    scores: pd.DataFrame,
    folds: Sequence[dict],
    baseline: pd.Series,
    group_by: Sequence[str],
    others: Mapping[str, tuple[pd.Series, pd.Series]],
) -> dict[str, str]:
    """`others` names pairs of probabilities to compare. Returns the model's own figures."""
    p = scores["p_spontaneous"]
    main = {"MeshSmileNet, through the stream": _row(scores, p)}
    if "p_five_windows" in scores:
        main["MeshSmileNet, five windows as in the paper"] = _row(scores, scores["p_five_windows"])
    main["Logistic regression on plain measures"] = _row(scores, baseline)
    if "raters_label_hit_pct" in scores:
        hit_rate = {"Balanced accuracy": metrics.class_mean, "Accuracy": lambda _, rates: float(rates.mean())}
        main["One human rater, on average"] = _row(scores, scores["raters_label_hit_pct"] / 100, hit_rate)
    if "raters_genuineness" in scores:
        main["The raters' mean genuineness rating"] = _row(scores, scores["raters_genuineness"], {"AUC": metrics.auc})
    groups = {
        f"{column} = {value} ({len(rows)} clips)": _row(rows, rows["p_spontaneous"])
        for column in group_by
        for value, rows in scores.groupby(column)
    }
    comparisons = {
        name: [
            f"{metrics.auc(metrics.truth(scores), theirs.fillna(0.5).to_numpy()):.3f}",
            *"{:+.3f} ({:+.2f} to {:+.2f})|{:.3f}".format(*metrics.paired_test(scores, theirs, ours)).split("|"),
        ]
        for name, (ours, theirs) in {"Plain measures, against the model": (p, baseline), **others}.items()
    }
    decided = (p < POSED_BELOW) | (p > SPONTANEOUS_ABOVE)
    page = render(
        Path(__file__).parent / "evaluation.html",
        title="MeshSmileNet: cross-validation by person",
        scores=scores,
        metrics=list(metrics.METRICS),
        main=main,
        groups=groups,
        comparisons=comparisons,
        decided=decided.mean(),
        decided_accuracy=metrics.accuracy(metrics.truth(scores)[decided], p[decided].to_numpy())
        if decided.any()
        else None,
        unscored=int(p.isna().sum()),
        quality=embed(_quality(scores, baseline)),
        learning=embed(learning_curves([fold["losses"] for fold in folds])),
        importance=embed(
            _importance(recipe.config.landmark_ids, np.sum([fold["importance"] for fold in folds], axis=0))
        ),
        recipe=asdict(recipe),
    )
    with atomic(folder / "report.html") as temporary:
        temporary.write_text(page, encoding="utf-8")
    return dict(zip(metrics.METRICS, next(iter(main.values())), strict=True))


def _quality(scores: pd.DataFrame, baseline: pd.Series) -> Figure:
    figure = new_figure(8.4, 4)
    left, right = figure.subplots(1, 2)
    y = metrics.truth(scores)
    for name, values, colour in (
        ("MeshSmileNet", scores["p_spontaneous"], PALETTE[0]),
        ("plain measures", baseline, PALETTE[1]),
    ):
        p = values.fillna(0.5).to_numpy()
        left.plot(*roc_curve(y, p)[:2], color=colour, label=name)
        right.plot(*metrics.reliability(y, p).T[1:], "o-", color=colour)
    for ax in (left, right):
        ax.plot([0, 1], [0, 1], ":", color="grey")
    left.set(xlabel="posed called spontaneous", ylabel="spontaneous called spontaneous", title="ROC")
    right.set(
        xlabel="probability given", ylabel="share spontaneous, at equal odds", title="Calibration, in five equal bins"
    )
    left.legend()
    return figure


def learning_curves(runs: Sequence[Sequence[float]]) -> Figure:
    figure = new_figure(6, 3)
    ax = figure.subplots()
    for losses in runs:
        ax.plot(np.arange(len(losses)) + 1, losses, ".-", color=PALETTE[0], alpha=0.7)
    ax.set(xlabel="epoch", ylabel="training loss")
    return figure


def _importance(ids: list[int], importance: np.ndarray) -> Figure:
    figure, head = new_figure(5, 5), canonical_head()
    ax = figure.subplots()
    ax.add_collection(LineCollection(list(head.points[head.edges, :2]), colors="#dddddd", linewidths=0.6, zorder=0))
    share = importance / max(importance.max(), 1e-12)
    figure.colorbar(
        ax.scatter(head.points[ids, 0], head.points[ids, 1], s=8 + 50 * share, c=share, cmap="viridis_r"),
        shrink=0.6,
        label="relative influence",
    )
    ax.set_aspect("equal")
    ax.invert_yaxis()
    ax.set_axis_off()
    return figure
