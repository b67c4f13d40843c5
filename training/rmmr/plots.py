"""The report's figures."""

import math

import numpy as np
from matplotlib.figure import Figure

from smilestream.signals.mouth import SCORES
from smilestream.training.figures import PALETTE, new_figure, plain
from smilestream.training.rmmr.findings import term_name
from smilestream.training.rmmr.study import Study, Term

_MOST_BARS, _MOST_NAMES, _MOST_LEVELS = 12, 36, 27
_MARKERS = "osD^vPX*<>"


def importance(study: Study) -> Figure:
    assert study.importance
    values, reach = study.importance.estimate[:, -1], study.importance.reach()[:, -1]
    shown = np.argsort(values)[-_MOST_BARS:]
    figure = new_figure(8, 0.9 + 0.35 * len(shown))
    ax = figure.subplots()
    ax.barh(range(len(shown)), 100 * values[shown], xerr=100 * reach[shown], color=PALETTE[4], capsize=3)
    ax.set_yticks(range(len(shown)), [plain(term_name(study, study.important[row])[:48]) for row in shown])
    ax.set_xlabel("share of the variation (%)")
    return figure


def effects(study: Study, ranked: list[tuple[Term, int]]) -> Figure:
    columns, emotions = min(len(ranked), 2), study.ratings.emotions
    figure = new_figure(9.5, 0.6 + 3 * (rows := math.ceil(len(ranked) / columns)))
    for number, (term, _) in enumerate(ranked):
        assert term.probabilities
        ax, labels = figure.add_subplot(rows, columns, number + 1), term.labels[:_MOST_LEVELS]
        ordered = len(term.levels.columns) == 1 and study.best.rows.basis[term.levels.columns[0]] != "category"
        p, low, high = (
            100 * own[: len(labels)].clip(0, 1).T
            for own in (term.probabilities.estimate, term.probabilities.low, term.probabilities.high)
        )
        for k in range(len(emotions)):
            x = np.arange(len(labels)) + (k / len(emotions) - 0.5) * (0.15 if ordered else 0.6)
            style = _MARKERS[k % len(_MARKERS)] + "-" * ordered
            reach, name = [p[k] - low[k], high[k] - p[k]], None if number else f" {plain(emotions[k])}"
            ax.errorbar(x, p[k], reach, fmt=style, color=PALETTE[k % len(PALETTE)], ms=5, lw=1.2, label=name)
        turned = sum(map(len, labels)) > 90 / columns
        ax.set_xticks(range(len(labels)), [plain(label[:20]) for label in labels], rotation=90 * turned)
        ax.set(title=plain(term_name(study, term.name)[:48]), ylabel="share of the picks (%)", ylim=(0, None))
    figure.legend(loc="outside upper center", ncols=min(len(emotions), 7), frameon=False)
    return figure


def paths(study: Study) -> Figure:
    figure = new_figure(9.5, 3.6)
    known, unseen = figure.subplots(1, 2, sharex=True)
    for number, fit in enumerate(study.fits):
        path, along, model = fit.model.path_, fit.held_out.along, fit.model
        style = {"color": PALETTE[number % len(PALETTE)], "linestyle": ("-", "--", ":")[number % 3]}
        name = plain(f"{fit.features.name[:30]}, {model.penalty.upper()}")
        known.semilogx([s.lam for s in path], [100 * s.explained for s in path], label=name, **style)
        known.plot(model.lambda_, 100 * model.best_.explained, "o", color=style["color"])
        unseen.semilogx([path[step].lam for step in along], list(along.values()), **style)
    none = study.best.held_out.frequencies.cross_entropy
    unseen.axhline(none, color="black", linewidth=1, label="no features")
    known.set(ylabel="deviance explained (%)", title="On the ratings that were fitted")
    unseen.set(ylabel="cross-entropy", title=f"On unseen {study.held.plural}")
    known.invert_xaxis()
    figure.supxlabel("penalty λ, from strong to weak", fontsize=10)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def scores(values: np.ndarray, ids: list[str]) -> Figure:
    figure = new_figure(9.5, 3)
    for ax, (a, b) in zip(figure.subplots(1, 3), ((0, 1), (0, 2), (1, 2)), strict=True):
        ax.scatter(values[:, a], values[:, b], s=10, color=PALETTE[0])
        for name, point in zip(ids, values[:, [a, b]], strict=True) if len(ids) <= _MOST_NAMES else ():
            ax.annotate(plain(name[:8]), point, xytext=(2, 2), textcoords="offset points", fontsize=7)
        ax.set(xlabel=f"PC{a + 1}: {SCORES[a]}", ylabel=f"PC{b + 1}: {SCORES[b]}")
    return figure
