"""Reads ratings: who picked which emotions for which stimulus."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from smilestream.research.sheets import Table, key, label_key
from smilestream.training.rmmr.answers import Form, read_answers
from smilestream.usage.errors import SmilestreamError

_RATER_COLUMNS = ("rater", "rater_id", "participant", "participant_id", "subject", "subject_id")


@dataclass(frozen=True)
class Ratings:
    table: Table  # its rows that are used
    stimulus: np.ndarray  # each rating's row in the stimuli
    rater: np.ndarray | None
    counts: np.ndarray  # (ratings, emotions), without empty rows or columns
    emotions: list[str]
    all_emotions: list[str]  # with those that nobody picked
    how: str  # the cells were read
    notes: list[str]


def stimulus_rows(table: Table, column: str, stimuli: list[str]) -> np.ndarray:
    rows, asked = {label_key(stimulus): row for row, stimulus in enumerate(stimuli)}, table.filled(column)
    if unknown := [row for row, stimulus in enumerate(asked) if label_key(stimulus) not in rows]:
        problem = f"the stimulus {asked[unknown[0]]!r} is not among the stimuli ({len(unknown)} such rows)"
        raise table.error(unknown[0], problem)
    return np.array([rows[label_key(name)] for name in asked])


def read_ratings(
    table: Table,
    stimuli: list[str],
    stimulus_column: str,
    rater_column: str | None = None,
    form: Form | None = None,
    features: Collection[str] = (),
) -> Ratings:
    """Columns among `features` are no emotions."""
    groups = {"stimulus": stimulus_rows(table, stimulus_column, stimuli)}
    rater_column = rater_column or next(filter(table.find, _RATER_COLUMNS), stimulus_column)
    if key(rater_column) != key(stimulus_column):
        spellings: dict[str, str] = {}
        groups["rater"] = np.array([spellings.setdefault(label_key(name), name) for name in table.filled(rater_column)])
    taken = set(map(key, [stimulus_column, rater_column, *features]))
    answers = read_answers(table, [name for name in table.columns if key(name) not in taken], groups, form or Form())
    names, counts = list(answers.picks), answers.picks.to_numpy()
    if "spontaneous" in map(key, names):
        raise SmilestreamError(
            f"{table.path}: an emotion can't be called spontaneous, because p_spontaneous is the verdict's column"
        )

    blank, used = np.isnan(counts).any(axis=1), counts.sum(axis=1) > 0
    picked = counts[used].sum(axis=0) > 0
    if picked.sum() < 2:
        raise SmilestreamError(f"{table.path}: fewer than two emotions were ever picked, so there is nothing to model")
    kept = [name for name, any_ in zip(names, picked.tolist(), strict=True) if any_]
    notes = [f"Nobody picked {name}, so its probability is 0." for name in names if name not in kept]
    if answers.left_out:
        notes.append(f"Not taken as emotions: {', '.join(f'{n} ({why})' for n, why in answers.left_out.items())}.")
    for rows, lack in ((blank, "blank cells"), (~used & ~blank, "no pick")):
        if rows.any():
            notes.append(
                f"{rows.sum()} row(s) with {lack} are left out, the first on line {table.lines[rows.argmax()]}."
            )
    rater = groups["rater"][used] if "rater" in groups else None
    rows = np.flatnonzero(used).tolist()
    return Ratings(
        table.take(rows), groups["stimulus"][used], rater, counts[used][:, picked], kept, names, answers.how, notes
    )
