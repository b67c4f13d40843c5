"""The paper's figures, for a user's own ratings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from smilestream.output.pages import render
from smilestream.signals.mouth import SCORES
from smilestream.system.files import atomic
from smilestream.training.figures import PALETTE, embed, new_figure, plain
from smilestream.training.rmmr.shape import MouthSpace
from smilestream.training.rmmr.stimuli import Stimuli
from smilestream.training.rmmr.study import Fit

_MOST_MOUTHS, _MOST_BARS, _MOST_TERMS = 36, 60, 12


def write_report(
    folder: Path, fits: Sequence[Fit], best: Fit, stimuli: Stimuli, ratings: int, notes: list[str]
) -> None:
    figures = {
        "Fitted probabilities": _probabilities(best, stimuli.ids),
        "Variable importance": _importance(best),
        "Explained deviance along the path": _deviance(fits),
    }
    if stimuli.mouths is not None and stimuli.space is not None:
        figures["Mouth shapes"] = _mouths(stimuli.mouths, stimuli.ids)
        figures["Uncentred principal components"] = _scores(stimuli.space.transform(stimuli.mouths), stimuli.ids)
        figures["What each component does"] = _components(stimuli.space, stimuli.mouths)
    page = render(
        Path(__file__).parent / "rmmr.html",
        title="How these mouths are perceived",
        figures={caption: embed(figure) for caption, figure in figures.items()},
        fits=fits,
        best=best,
        ratings=ratings,
        stimuli=len(stimuli.ids),
        notes=notes,
    )
    with atomic(folder / "report.html") as temporary:
        temporary.write_text(page, encoding="utf-8")


def _evenly(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _probabilities(fit: Fit, ids: list[str]) -> Figure:
    shown = _evenly(len(ids), _MOST_BARS)
    p = fit.model.predict_proba(fit.features.values.iloc[shown])
    figure = new_figure(9, 4)
    ax, positions = figure.subplots(), np.arange(len(shown))
    bars = [
        ax.bar(
            positions,
            p[:, k],
            0.85,
            p[:, :k].sum(axis=1),
            color=PALETTE[k % len(PALETTE)],
            hatch="//" * (k // len(PALETTE)),
        )
        for k in range(p.shape[1])
    ]
    labels = [plain(ids[row][:16]) for row in shown]
    ax.set_xticks(positions, labels, rotation=90 * (sum(map(len, labels)) > 70))
    ax.set(ylim=(0, 1), ylabel="probability, without rater effects", xlabel=f"stimulus ({len(shown)} of {len(ids)})")
    figure.legend(
        [bar[0] for bar in bars[::-1]],
        [plain(name) for name in fit.model.classes_[::-1]],
        loc="outside right center",
        frameon=False,
    )
    return figure


def _importance(fit: Fit) -> Figure:
    model = fit.model
    shown = np.sort(np.argsort(-np.abs(model.importance_).mean(axis=1))[:_MOST_TERMS])
    values = model.importance_[shown]
    figure = new_figure(9, 1 + 0.4 * len(shown))
    ax = figure.subplots()
    ax.imshow(values, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        ax.text(column, row, f"{value:.2f}", ha="center", va="center", color="white" if value > 0.6 else "black")
    ax.set_xticks(range(values.shape[1]), [plain(name) for name in model.classes_])
    ax.set_yticks(range(len(shown)), [plain(model.terms_[term]) for term in shown])
    return figure


def _deviance(fits: Sequence[Fit]) -> Figure:
    figure = new_figure(max(5, 3 * len(fits)), 3.2)
    for ax, fit in zip(figure.subplots(1, len(fits), sharey=True, squeeze=False)[0], fits, strict=True):
        path = fit.model.path_
        ax.semilogx([step.lam for step in path], [step.explained for step in path], color=PALETTE[0])
        for criterion, style in (("aic", "-"), ("gcv", "--")):
            chosen = path[np.argmin([getattr(step, criterion) for step in path])]
            ax.axvline(chosen.lam, color="black", linestyle=style, linewidth=1, label=criterion.upper())
        ax.set(xlabel="λ", ylabel="explained deviance", title=f"{fit.features.name}, {fit.model.penalty.upper()}")
        ax.invert_xaxis()
        ax.legend(frameon=False)
    return figure


def _draw_mouth(ax: Axes, mouth: np.ndarray, title: str) -> None:
    ax.fill(*mouth.T, facecolor="#f3d9e6", edgecolor="#8c3a68")
    ax.set_title(plain(title), fontsize=9)
    ax.set_aspect("equal")


def _mouths(mouths: np.ndarray, ids: list[str]) -> Figure:
    shown = _evenly(len(ids), _MOST_MOUTHS)
    rows = -(-len(shown) // 6)
    figure = new_figure(9, 0.85 * rows)
    axes = figure.subplots(rows, 6, sharex=True, sharey=True, squeeze=False).ravel()
    for ax in axes:
        ax.set_axis_off()
    for ax, row in zip(axes, shown, strict=False):
        _draw_mouth(ax, mouths[row], ids[row][:20])
    return figure


def _scores(scores: np.ndarray, ids: list[str]) -> Figure:
    figure = new_figure(9, 3)
    for ax, (a, b) in zip(figure.subplots(1, 3), ((0, 1), (0, 2), (1, 2)), strict=True):
        ax.scatter(scores[:, a], scores[:, b], s=10, color=PALETTE[0])
        for row in range(len(ids)) if len(ids) <= _MOST_MOUTHS else ():
            ax.annotate(
                plain(ids[row][:8]),
                (scores[row, a], scores[row, b]),
                xytext=(2, 2),
                textcoords="offset points",
                fontsize=7,
            )
        ax.set(xlabel=f"PC{a + 1}: {SCORES[a]}", ylabel=f"PC{b + 1}: {SCORES[b]}")
    return figure


def _components(space: MouthSpace, mouths: np.ndarray) -> Figure:
    scores = space.transform(mouths)
    figure = new_figure(6, 3)
    for (component, step), ax in np.ndenumerate(figure.subplots(3, 3, sharex=True, sharey=True)):
        moved = scores.mean(axis=0) + np.eye(3)[component] * (step - 1) * 1.3 * scores.std(axis=0)
        _draw_mouth(ax, space.inverse_transform(moved), ("less {}", "mean", "more {}")[step].format(SCORES[component]))
        ax.set_axis_off()
    return figure
