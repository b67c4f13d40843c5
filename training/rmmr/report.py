"""A study's `report.html`, for a reader who doesn't know the method."""

from pathlib import Path
from typing import Any

import numpy as np

from smilestream.output.pages import render
from smilestream.signals.mouth import SCORES, uncrossed
from smilestream.system.files import atomic
from smilestream.training.figures import PALETTE, embed
from smilestream.training.rmmr import findings, plots
from smilestream.training.rmmr.intervals import RESAMPLES
from smilestream.training.rmmr.stimuli import Stimuli
from smilestream.training.rmmr.study import Study
from smilestream.training.rmmr.tables import comparison

_CHANGE_SD = 1.5
_MOST_PANELS = 6


def write_report(folder: Path, study: Study, stimuli: Stimuli, notes: list[str]) -> None:
    best, ranked, scores, emotions = study.best, findings.ranked(study), stimuli.scores, study.ratings.emotions
    figures = {"path": plots.paths(study)}
    if ranked:
        figures |= {"importance": plots.importance(study), "effects": plots.effects(study, ranked[:_MOST_PANELS])}
    if scores is not None:
        figures["scores"] = plots.scores(scores, stimuli.ids)
    page = render(
        Path(__file__).parent / "rmmr.html",
        title="How these faces are perceived",
        study=study,
        findings=findings,
        notes=notes,
        comparison=list(
            zip(study.fits, comparison(study), np.exp([-fit.score.cross_entropy for fit in study.fits]), strict=True)
        ),
        guess=np.exp(-best.held_out.frequencies.cross_entropy),
        ranked=ranked,
        resamples=RESAMPLES,
        figures={name: embed(figure) for name, figure in figures.items()},
        emotions=emotions,
        colours=[PALETTE[k % len(PALETTE)] for k in range(len(emotions))],
        ids=stimuli.ids,
        profiles=best.probabilities(best.features.values.to_numpy()).tolist(),
        scores=None if scores is None else scores.tolist(),
        score_names=SCORES,
        outlines=[] if stimuli.mouths is None else [_outline(mouth, stimuli) for mouth in stimuli.mouths],
        changes=_changes(study, stimuli),
    )
    with atomic(folder / "report.html") as temporary:
        temporary.write_text(page, encoding="utf-8")


def _outline(mouth: np.ndarray, stimuli: Stimuli) -> str:
    """As an SVG polygon, on one scale for all."""
    assert stimuli.mouths is not None
    middle = stimuli.mouths.mean(axis=(0, 1))
    points = (mouth - middle) * (50, -50) / np.abs(stimuli.mouths - middle).max()
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _changes(study: Study, stimuli: Stimuli) -> dict[str, Any] | None:
    """The paper's Figure 10: the stimulus that least gets the commonest emotion, changed in each component."""
    fits = [fit for fit in study.fits if fit.features.of_mouths and len(fit.model.kept_)]
    if not fits or stimuli.mouths is None or stimuli.space is None or (scores := stimuli.scores) is None:
        return None
    fit = min(fits, key=lambda fit: fit.score.cross_entropy)
    values, common = fit.features.values.to_numpy(), int(study.ratings.counts.sum(axis=0).argmax())
    row = int(fit.probabilities(values)[:, common].argmin())
    steps = np.eye(3)[:, None] * np.array([-1, 0, 1])[:, None] * _CHANGE_SD * scores.std(axis=0)
    moved = np.clip(scores[row] + steps, scores.min(axis=0), scores.max(axis=0)).reshape(9, 3)
    mouths = stimuli.mouths[row] + stimuli.space.inverse_transform(moved - scores[row])
    if stimuli.not_exportable is None:  # only then is it known which points face each other
        mouths = np.where((moved == scores[row]).all(axis=1)[:, None, None], mouths, uncrossed(mouths))
    changed, own = np.tile(values[row], (9, 1)), stimuli.mouth_values(str(fit.features.of_mouths), mouths).to_numpy()
    changed[:, : own.shape[1]] = own
    cells = list(zip((_outline(mouth, stimuli) for mouth in mouths), fit.probabilities(changed).tolist(), strict=True))
    return {"id": stimuli.ids[row], "fit": fit, "common": common, "sd": _CHANGE_SD, "cells": cells}
