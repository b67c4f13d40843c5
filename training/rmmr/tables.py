"""A study's tables and its ONNX file."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from smilestream.research.sheets import write_csv
from smilestream.training.rmmr.export import export_perception
from smilestream.training.rmmr.intervals import Interval
from smilestream.training.rmmr.stimuli import PCS, Stimuli
from smilestream.training.rmmr.study import Study
from smilestream.usage.errors import SmilestreamError

# An earlier fit's files, by the one that shows them to be that.
_OUTPUTS = {
    "path.csv": (
        "fitted.csv",
        "coefficients.csv",
        "rater_effects.csv",
        "importance.csv",
        "report.html",
        "perception.onnx",
    ),
    "importance_intervals.csv": ("comparison.csv", "effects.csv", "scores.csv"),
}


def check_output(folder: Path, inputs: list[Path]) -> None:
    """Results may replace an earlier fit's, and nothing else."""
    for witness, names in _OUTPUTS.items():
        earlier_fit = (folder / "fitted.csv").exists() and (folder / witness).exists()
        for path in (folder / name for name in (witness, *names)):
            if path.exists() and (not earlier_fit or any(path.samefile(source) for source in inputs)):
                raise SmilestreamError(f"{path} would be replaced: choose another folder")


def comparison(study: Study) -> list[dict[str, Any]]:
    return [
        {
            "features": fit.features.name,
            "penalty": fit.model.penalty,
            "chosen": fit is study.best,
            "tuned_by": fit.tuned_by,
            "lambda": fit.model.lambda_,
            "terms_kept": len(fit.model.kept_),
            **{name: getattr(fit.model.best_, name) for name in ("df", "explained", "gcv", "aic")},
            "held_out": study.held.plural,
            "held_out_cross_entropy": fit.score.cross_entropy,
            "class_frequencies_cross_entropy": fit.held_out.frequencies.cross_entropy,
            **dict(zip(("gain", "gain_se"), fit.score.gain(fit.held_out.frequencies), strict=True)),
        }
        for fit in study.fits
    ]


def _with_intervals(labels: Iterable[tuple], emotions: list[str], interval: Interval) -> Iterator[tuple]:
    cells = np.stack([interval.estimate, interval.low, interval.high], axis=-1).tolist()
    for label, row in zip(labels, cells, strict=True):
        yield from ((*label, emotion, *cell) for emotion, cell in zip(emotions, row, strict=True))


def write_tables(folder: Path, study: Study, stimuli: Stimuli) -> None:
    fit, ratings = study.best, study.ratings
    model, emotions = fit.model, ratings.emotions

    def write(name: str, head: list[str], labels: list, values: np.ndarray) -> None:
        write_csv(folder / name, head, ([label, *row] for label, row in zip(labels, values.tolist(), strict=True)))

    fitted = pd.DataFrame(fit.probabilities(fit.features.values.to_numpy()), columns=emotions)
    fitted = fitted.reindex(columns=ratings.all_emotions, fill_value=0.0)
    write("fitted.csv", [stimuli.id_column, *ratings.all_emotions], stimuli.ids, fitted.to_numpy())
    rows = comparison(study)
    write_csv(folder / "comparison.csv", list(rows[0]), (row.values() for row in rows))

    names = [f"{term.name}={label}" for term in study.terms for label in term.labels]
    intercept = model.intercept_ + sum(term.levels.design.mean(axis=0) @ model.coef_ for term in study.terms)
    effects = np.vstack([intercept, *(term.levels.effects(model.coef_) for term in study.terms)])
    write("coefficients.csv", ["term", *emotions], ["(intercept)", *names], effects)
    write("rater_effects.csv", ["rater", *emotions], model.raters_.tolist(), model.rater_effects_)
    write("importance.csv", ["term", *emotions], model.terms_, model.importance_)
    write_csv(
        folder / "effects.csv",
        ["feature", "level", "emotion", "effect", "low", "high"],
        (
            row
            for term in study.terms
            if term.effects
            for row in _with_intervals(((term.name, label) for label in term.labels), emotions, term.effects)
        ),
    )
    write_csv(
        folder / "importance_intervals.csv",
        ["term", "emotion", "importance", "low", "high"],
        _with_intervals(zip(study.important), [*emotions, "(all)"], study.importance) if study.importance else [],
    )
    write_csv(
        folder / "path.csv",
        ["chosen", "lambda", "df", "deviance", "explained", "gcv", "aic", "held_out_cross_entropy"],
        (
            (s is model.best_, s.lam, s.df, s.deviance, s.explained, s.gcv, s.aic, fit.held_out.along.get(number))
            for number, s in enumerate(model.path_)
        ),
    )
    if stimuli.scores is None:
        (folder / "scores.csv").unlink(missing_ok=True)  # an earlier fit's would pass for this one's
    else:
        write("scores.csv", [stimuli.id_column, *PCS], stimuli.ids, stimuli.scores)


def write_model(folder: Path, study: Study, stimuli: Stimuli) -> list[str]:
    """If it can run on faces. Returns notes for the user."""
    fit, problem = study.best, stimuli.not_exportable
    if fit.features.name != fit.features.of_mouths:
        problem = "the features are not the mouths alone"
    if problem:
        (folder / "perception.onnx").unlink(missing_ok=True)
        return [f"No ONNX file: {problem}."]
    assert stimuli.mouths is not None
    space = stimuli.space if fit.features.of_mouths == "C" else None
    rated = stimuli.mouths[np.unique(study.ratings.stimulus)]
    export_perception(fit.model, fit.average_rater, space, rated, folder, f"the {len(rated)} stimuli of its study")
    return []
