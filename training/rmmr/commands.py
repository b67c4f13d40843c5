"""`rmmr` and `simulate`."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from smilestream.system.threads import usable_cores
from smilestream.system.workers import open_executor
from smilestream.training.meshsmilenet.commands import Jobs
from smilestream.usage.console import counting, say

if TYPE_CHECKING:
    from smilestream.training.rmmr.answers import Form
    from smilestream.training.rmmr.features import Features
    from smilestream.training.rmmr.ratings import Ratings
    from smilestream.training.rmmr.stimuli import Stimuli

_MOST_JOBS = 4  # by default: each process takes a second to start
Criterion = StrEnum("Criterion", ["gcv", "aic", "cv"])
Unit = StrEnum("Unit", ["rater", "stimulus"])
RaterForm = StrEnum("RaterForm", ["each", "group", "none"])
RatingsFile = Annotated[Path, Argument(help="CSV or xlsx: a column per emotion, or one with the emotion chosen.")]
StimuliFile = Annotated[
    Path,
    Option(metavar="FILE|DIR", help="A row per stimulus with features, coordinates or a path; or pictures by name."),
]
StimulusColumn = Annotated[str, Option(metavar="NAME", help="The column that names the stimulus in both files.")]
RaterColumn = Annotated[str | None, Option(metavar="NAME", help="[default: one called rater, participant or subject]")]
Emotions = Annotated[
    str | None, Option(metavar="NAMES", help="The emotions, with commas.  [default: the columns that surely are]")
]
ChoiceColumn = Annotated[str | None, Option(metavar="NAME", help="The column with each row's chosen emotion.")]
Threshold = Annotated[float | None, Option(metavar="T", help="On a scale: pick each emotion rated T or more.")]
Strongest = Annotated[bool, Option("--strongest", help="On a scale: pick each row's highest-rated emotion.")]
Counts = Annotated[bool, Option("--counts", help="The numbers are counts of votes.")]
FeatureNames = Annotated[
    str | None,
    Option(metavar="NAMES", help="Columns, or sets to compare: A (levels), B (coordinates), C (components), C+COLUMN."),
]
Categories = Annotated[str | None, Option(metavar="NAMES", help="Columns whose numbers are only names of categories.")]
Raters = Annotated[RaterForm, Option(help="Penalise each rater's effect, all as one group, or fit none.")]
Output = Annotated[Path, Option("--output", "-o", metavar="DIR")]


def _names(text: str | None) -> list[str]:
    return [name.strip() for name in (text or "").split(",") if name.strip()]


def _form(emotions: str | None, choice: str | None, threshold: float | None, strongest: bool, counts: bool) -> Form:
    if sum([bool(choice), threshold is not None, strongest, counts]) > 1:
        raise BadParameter("give only one of --choice-column, --threshold, --strongest and --counts")
    from smilestream.training.rmmr.answers import Form

    return Form(_names(emotions), choice, threshold, strongest, counts)


def _read(
    files: tuple[Path, Path],
    columns: tuple[str, str | None],
    form: Form,
    features: str | None,
    categories: str | None,
    covariates: Sequence[str] = (),
    eye_distance: float | None = None,
) -> tuple[Ratings, Stimuli, list[Features]]:
    """`files` are those of the ratings and the stimuli, and `columns` those of the stimulus and the rater."""
    from smilestream.research.sheets import read_table
    from smilestream.training.rmmr.ratings import read_ratings
    from smilestream.training.rmmr.stimuli import read_stimuli

    table, named = read_table(files[0], columns[0]), _names((features or "").replace("+", ","))
    with counting("Reading the stimuli") as show:
        stimuli = read_stimuli(files[1], table, columns[0], eye_distance, show)
    borrowed = stimuli.with_columns(table, named)
    others = [*covariates, *(borrowed.table.columns.keys() - stimuli.table.columns.keys())]
    ratings = read_ratings(table, stimuli.ids, *columns, form, others)
    return ratings, borrowed, borrowed.feature_sets(_names(features), _names(categories))


def rmmr(
    ratings: RatingsFile,
    stimuli: StimuliFile,
    stimulus_column: StimulusColumn,
    output: Output,
    rater_column: RaterColumn = None,
    emotions: Emotions = None,
    choice_column: ChoiceColumn = None,
    threshold: Threshold = None,
    strongest: Strongest = False,
    counts: Counts = False,
    features: FeatureNames = None,
    categories: Categories = None,
    covariates: Annotated[
        str | None, Option(metavar="NAMES", help="Columns of the ratings that describe the rater, such as age.")
    ] = None,
    penalty: Annotated[str, Option(metavar="NAMES", help="lasso, mcp or scad, or several to compare.")] = "lasso",
    tune: Annotated[
        Criterion | None, Option(help="How λ is chosen.  [default: gcv, or cv where that overfits]")
    ] = None,
    cv_by: Annotated[Unit | None, Option(help="What is held out.  [default: rater, with five or more]")] = None,
    raters: Raters = RaterForm["each"],
    eye_distance: Annotated[
        float | None,
        Option(min=1e-9, help="Between the outer eye corners, in the coordinates' unit. Needed to export them."),
    ] = None,
    jobs: Annotated[int | None, Option(metavar="N", min=1, help=f"[default: the cores, up to {_MOST_JOBS}]")] = None,
) -> None:
    """Fit how mouths are perceived, from ratings."""
    from smilestream.training.rmmr import findings, tables
    from smilestream.training.rmmr.features import from_columns
    from smilestream.training.rmmr.penalties import PENALTIES
    from smilestream.training.rmmr.report import write_report
    from smilestream.training.rmmr.study import Plan, run_study

    if not (penalties := list(dict.fromkeys(_names(penalty.lower())))) or not set(penalties) <= set(PENALTIES):
        raise BadParameter(f"--penalty takes {', '.join(PENALTIES)}, or several of them with commas")
    form, of_raters = _form(emotions, choice_column, threshold, strongest, counts), _names(covariates)
    tables.check_output(output, [ratings, stimuli])
    answers, shown, sets = _read(
        (ratings, stimuli), (stimulus_column, rater_column), form, features, categories, of_raters, eye_distance
    )
    traits = from_columns(answers.table, of_raters, _names(categories), straight=True) if of_raters else None
    plan = Plan(penalties, raters.value, tune and tune.value, cv_by and cv_by.value)
    with counting("Fitting") as show, open_executor(jobs or min(usable_cores(), _MOST_JOBS)) as executor:
        study = run_study(sets, traits, answers, plan, executor, show)
    tables.write_tables(output, study, shown)
    notes = answers.notes + findings.cautions(study) + tables.write_model(output, study, shown)
    write_report(output, study, shown, notes)
    for line in (*findings.fitted(study), *findings.winner(study), *findings.features(study), *notes, f"-> {output}"):
        say(line)


def simulate(
    ratings: RatingsFile,
    stimuli: StimuliFile,
    stimulus_column: StimulusColumn,
    output: Output,
    rater_column: RaterColumn = None,
    emotions: Emotions = None,
    choice_column: ChoiceColumn = None,
    threshold: Threshold = None,
    strongest: Strongest = False,
    counts: Counts = False,
    features: FeatureNames = "A,B,C",
    categories: Categories = None,
    raters: Raters = RaterForm["each"],
    replications: Annotated[int, Option(min=1, max=1000)] = 10,
    seed: Annotated[int, Option(min=0)] = 0,
    jobs: Jobs = None,
) -> None:
    """Repeat the RMMR paper's simulation study on these ratings. A stopped study resumes."""
    from smilestream.training.rmmr import simulation

    form = _form(emotions, choice_column, threshold, strongest, counts)
    answers, _, sets = _read((ratings, stimuli), (stimulus_column, rater_column), form, features, categories)
    for note in answers.notes:
        say(note)
    with counting("Simulating") as show:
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
