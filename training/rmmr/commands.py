"""`rmmr` and `simulate`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from smilestream.system.threads import usable_cores
from smilestream.training.meshsmilenet.commands import Jobs
from smilestream.usage.console import counting, say

if TYPE_CHECKING:
    from smilestream.training.rmmr.ratings import Ratings
    from smilestream.training.rmmr.stimuli import Stimuli

PenaltyName = StrEnum("PenaltyName", ["lasso", "mcp", "scad"])
Criterion = StrEnum("Criterion", ["gcv", "aic"])
RaterForm = StrEnum("RaterForm", ["each", "group", "none"])
RatingsFile = Annotated[Path, Argument(help="CSV or xlsx: a column per emotion, of 0 and 1 or of vote counts.")]
StimuliFile = Annotated[
    Path, Option(metavar="FILE", help="A row per stimulus: features, coordinates or an image's path.")
]
StimulusColumn = Annotated[str, Option(metavar="NAME", help="The column that names the stimulus in both files.")]
RaterColumn = Annotated[str | None, Option(metavar="NAME", help="[default: one called rater, participant or subject]")]
Emotions = Annotated[
    str | None, Option(metavar="NAMES", help="The emotion columns, with commas.  [default: all others]")
]
Features = Annotated[
    str | None,
    Option(metavar="NAMES", help="Stimulus columns, or the paper's sets: A (levels), B (coordinates), C (components)."),
]
Raters = Annotated[RaterForm, Option(help="Penalise each rater's effect, all as one group, or fit none.")]
Output = Annotated[Path, Option("--output", "-o", metavar="DIR")]


def _names(text: str | None) -> list[str] | None:
    return [name.strip() for name in text.split(",") if name.strip()] if text else None


def _read(
    ratings: Path,
    stimuli: Path,
    stimulus_column: str,
    rater_column: str | None,
    emotions: str | None,
    eye_distance: float | None = None,
) -> tuple["Ratings", "Stimuli"]:
    from smilestream.training.rmmr.ratings import read_ratings
    from smilestream.training.rmmr.stimuli import read_stimuli

    shown = read_stimuli(stimuli, stimulus_column, eye_distance)
    return read_ratings(ratings, shown.ids, stimulus_column, rater_column, _names(emotions)), shown


def rmmr(
    ratings: RatingsFile,
    stimuli: StimuliFile,
    stimulus_column: StimulusColumn,
    output: Output,
    rater_column: RaterColumn = None,
    emotions: Emotions = None,
    features: Features = None,
    penalty: PenaltyName = PenaltyName["lasso"],
    tune: Criterion = Criterion["gcv"],
    raters: Raters = RaterForm["each"],
    eye_distance: Annotated[
        float | None,
        Option(min=1e-9, help="Between the outer eye corners, in the coordinates' unit. Needed to export them."),
    ] = None,
) -> None:
    """Fit how mouths are perceived, from ratings."""
    from smilestream.training.rmmr.report import write_report
    from smilestream.training.rmmr.study import check_output, fit_features, write_results

    answers, shown = _read(ratings, stimuli, stimulus_column, rater_column, emotions, eye_distance)
    check_output(output, [ratings, stimuli])
    sets, fits = shown.feature_sets(_names(features)), []
    with counting("Fitting") as show:
        for feature_set in sets:
            fits.append(fit_features(feature_set, answers, penalty=penalty.value, raters=raters.value, tune=tune.value))
            show(len(fits), len(sets))
    best = min(fits, key=lambda fit: fit.criterion)
    notes = answers.notes + best.notes + write_results(output, best, answers, shown)
    write_report(output, fits, best, shown, len(answers.counts), notes)
    columns = list(best.features.values)
    say(f"Features: {', '.join(columns[:8])}{', ...' * (len(columns) > 8)}. Emotions: {', '.join(answers.emotions)}.")
    for note in notes:
        say(note)
    model = best.model
    say(
        f"{len(answers.counts)} ratings, {len(model.raters_)} rater effects, "
        f"{model.best_.explained:.1%} of the deviance explained -> {output}"
    )


def simulate(
    ratings: RatingsFile,
    stimuli: StimuliFile,
    stimulus_column: StimulusColumn,
    output: Output,
    rater_column: RaterColumn = None,
    emotions: Emotions = None,
    features: Features = "A,B,C",
    raters: Raters = RaterForm["each"],
    replications: Annotated[int, Option(min=1, max=1000)] = 10,
    seed: Annotated[int, Option(min=0)] = 0,
    jobs: Jobs = None,
) -> None:
    """Repeat the RMMR paper's simulation study on these ratings. A stopped study resumes."""
    from smilestream.training.rmmr import simulation

    answers, shown = _read(ratings, stimuli, stimulus_column, rater_column, emotions)
    for note in answers.notes:
        say(note)
    with counting("Simulating") as show:
        sets = shown.feature_sets(_names(features))
        errors = simulation.simulate(
            answers, sets, output, raters.value, replications, seed, jobs or usable_cores(), show
        )
    say("Median error of the conditional means:")
    for line in (
        errors.pivot_table("mae", ["variance", "features"], ["tune", "penalty"], "median", sort=False)
        .round(4)
        .to_string()
        .splitlines()
    ):
        say(line)
    say(f"-> {output}")
