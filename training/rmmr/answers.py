"""Turns the cells of a ratings table into picks, and refuses to guess what they are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from smilestream.research.sheets import Table, is_missing, key, number
from smilestream.usage.errors import SmilestreamError

MAX_EMOTIONS = 64
_WORDS = dict.fromkeys(["true", "yes", "y", "x"], 1.0) | dict.fromkeys(["false", "no", "n"], 0.0)
_CHOICE_COLUMNS = ("emotion", "choice", "chosen", "chosen_emotion", "response", "answer", "label")
_NO_EMOTION = re.compile(
    r"(^|_)(age|gender|sex|id|trial|order|block|session|item|group|condition|level|morph|total|sum|mean|n|rt|time|ms"
    r"|duration|correct|accuracy|confidence|intensity|genuineness|valence|arousal|progress|finished)(_|\d|$)"
)
_TOP_OF_A_SCALE = 10
_SCALE_ADVICE = "--threshold T picks each emotion rated T or more, and --strongest picks each row's highest"


@dataclass(frozen=True)
class Form:
    """What the user has said of the table."""

    emotions: Sequence[str] = ()
    choice_column: str | None = None
    threshold: float | None = None
    strongest: bool = False
    counts: bool = False

    @property
    def scale(self) -> bool:
        return self.threshold is not None or self.strongest


@dataclass(frozen=True)
class Answers:
    picks: pd.DataFrame  # a column per emotion. NaN where an answer is missing
    how: str  # they were read, in words
    left_out: dict[str, str]  # columns, and why


@dataclass(frozen=True)
class _Doubt:
    why: str
    settled: bool = False  # that the column is no emotion


def read_answers(table: Table, columns: list[str], groups: dict[str, np.ndarray], form: Form) -> Answers:
    """`columns` may hold emotions. `groups` has each row's "stimulus" and, if it is known, its "rater"."""
    if form.choice_column:
        return _choices(table, table.name(form.choice_column), groups, form)
    words = [name for name in columns if _is_text(table.columns[name])]
    choosers = [name for name in words if key(name) in _CHOICE_COLUMNS]
    named = [table.name(name) for name in form.emotions] if not choosers or all(map(table.find, form.emotions)) else []
    values = pd.DataFrame({name: _values(table, name) for name in named or [c for c in columns if c not in words]})
    doubts = {} if named else _doubts(values, groups, form)
    values = values.drop(columns=list(doubts))
    if values.shape[1] < 2 and len(choosers) == 1 and not named:
        return _choices(table, choosers[0], groups, form)
    if values.shape[1] < 2 and words and not named:
        raise SmilestreamError(
            f"{table.path} has no column per emotion. If each row has one chosen emotion, "
            f"name its column with --choice-column: {', '.join(choosers or words)}"
        )
    _refuse_doubts(table, values, doubts, groups, form)
    if not 2 <= values.shape[1] <= MAX_EMOTIONS or len(set(named)) < len(named):
        raise SmilestreamError(f"{table.path} needs from 2 to {MAX_EMOTIONS} different emotion columns")
    left_out = {} if named else dict.fromkeys(words, "text") | {name: doubt.why for name, doubt in doubts.items()}
    return Answers(*_picks(table, values, form), left_out)


def _value(cell: str) -> float:
    return _WORDS.get(cell.casefold(), number(cell))


def _is_text(cells: list[str]) -> bool:
    given = [cell for cell in set(cells) if not is_missing(cell)]
    return bool(given) and all(np.isnan(_value(cell)) for cell in given)


def _values(table: Table, name: str) -> np.ndarray:
    cells = table.columns[name]
    return pd.Series(cells).map({cell: np.nan if is_missing(cell) else _value(cell) for cell in set(cells)}).to_numpy()


def _doubts(values: pd.DataFrame, groups: dict[str, np.ndarray], form: Form) -> dict[str, _Doubt]:
    """The columns of numbers that may be something else than an emotion."""
    odd_names = [name for name in values if _NO_EMOTION.search(key(name))]
    if len(odd_names) > values.shape[1] / 2 and len({key(name).split("_")[0] for name in odd_names}) > 2:
        shared = set.intersection(*(set(key(name).split("_")) for name in odd_names))
        odd_names = [] if shared else odd_names  # as in happy_intensity, sad_intensity
    rest = values.drop(columns=odd_names)
    tops, floor = rest.abs().max(), rest.min().min()
    ticks = (tops <= 1).mean() >= 0.5 and not (form.scale or form.counts)
    most = 1 if ticks else np.inf if form.counts or _once_each(groups) else max(_TOP_OF_A_SCALE, 3 * tops.median())
    doubts = {name: _Doubt("by its name") for name in odd_names}
    for name, column in values.items():
        if column.abs().max() > most:
            doubts[name] = _Doubt(f"reaches {column[column.abs().idxmax()]:g}, unlike the others")
        if len(column) > 8 and (column.diff()[1:] > 0).all():
            doubts[name] = _Doubt("only ever rises, like a row's number")
        for what, group in groups.items():
            if column.any() and len(group) >= 3 * len(set(group)) and _is_constant_within(column, group):
                doubts[name] = _Doubt(f"never differs within a {what}", name in odd_names or column.min() > floor)
    for name, column in values.fillna(0).items():
        others = values.drop(columns=list({*doubts, name}))
        whole = others.notna().all(axis=1) | (not (values == 0).any().any())
        if others.shape[1] > 1 and column[whole].any() and np.allclose(column[whole], others[whole].sum(axis=1)):
            doubts[name] = _Doubt("the sum of the others", settled=True)
    return {name: doubts[name] for name in values if name in doubts}


def _is_constant_within(column: pd.Series, group: np.ndarray) -> bool:
    """An empty cell counts as a value: it may be an unticked box."""
    return column.groupby(group).nunique(dropna=False).max() == 1


def _once_each(groups: dict[str, np.ndarray]) -> bool:
    return "rater" not in groups and len(set(groups["stimulus"])) == len(groups["stimulus"])


def _refuse_doubts(
    table: Table, values: pd.DataFrame, doubts: dict[str, _Doubt], groups: dict[str, np.ndarray], form: Form
) -> None:
    """Votes are whole numbers in a row per stimulus, which add up alike or are too large for a scale."""
    low, high, totals = values.min().min(), values.max().max(), values.sum(axis=1)
    whole = low >= 0 and not (values % 1 > 0).any().any()
    votes = _once_each(groups) and (high > _TOP_OF_A_SCALE or totals.std() < 0.15 * totals.mean())
    problems = []
    if values.notna().any().any() and not (form.scale or form.counts or (whole and (high <= 1 or votes))):
        problems.append(
            f"holds numbers from {low:g} to {high:g}, which look like ratings on a scale. Say how to read them: "
            f"{_SCALE_ADVICE}. If they are counts of votes, give --counts."
        )
    if doubts and (problems or not all(doubt.settled for doubt in doubts.values())):
        named = ", ".join(f"{name} ({doubt.why})" for name, doubt in doubts.items())
        problems.append(
            f'has columns that may be no emotions: {named}. List those that are, as in --emotions "{",".join(values)}".'
        )
    if problems:
        raise SmilestreamError(f"{table.path} {' It also '.join(problems)}")


def _picks(table: Table, values: pd.DataFrame, form: Form) -> tuple[pd.DataFrame, str]:
    cells = pd.DataFrame({name: table.columns[name] for name in values})
    wrong = values.isna() & ~cells.isin([cell for cell in pd.unique(cells.to_numpy().ravel()) if is_missing(cell)])
    if form.scale:
        levels = np.unique(values.to_numpy()[values.notna()])
        if len(levels) > 3:  # a code for no answer, such as 99 or -9, lies far from the other levels
            reach = 2 * np.array([np.ptp(levels[1:]), np.ptp(levels[:-1])])
            wrong |= (values < levels[1] - reach[0]) | (values > levels[-2] + reach[1])
    else:
        wrong |= (values < 0) | (values % 1 > 0)
    if wrong.any().any():
        row, column = np.argwhere(wrong.to_numpy())[0].tolist()
        raise table.error(
            row,
            f"{values.columns[column]} is {cells.iat[row, column]!r}, which is no rating. "
            "Empty the cell if the answer is missing, or list the emotion columns with --emotions",
        )
    # Survey tools leave an unticked box empty. Beside explicit zeros, an empty cell is a missing answer instead.
    floor, unticked = values.min().min(), (cells == "") & (not (values == 0).any().any())
    unticked |= (cells == "").all()  # a column that nobody used
    if form.threshold is not None:
        picks, how = values >= form.threshold, f"Each emotion rated {form.threshold:g} or more counts as picked"
    elif form.strongest:
        picks = values.eq(values.max(axis=1), axis=0) & (
            values > (-np.inf if floor > 0 and unticked.any().any() else floor)
        )
        how = "The highest-rated emotion of each rating counts as picked, and so do any that tie with it"
    else:
        picks, how = values, "The numbers are counts of votes" if values.max().max() > 1 else "Each tick is a pick"
    return picks.astype(float).where(values.notna()).mask(unticked, 0.0), how


def _choices(table: Table, column: str, groups: dict[str, np.ndarray], form: Form) -> Answers:
    """The long form. Several emotions in one cell are several picks."""
    spellings = {key(name): name for name in form.emotions}
    chosen = [
        [] if is_missing(cell) else [part.strip() for part in re.split("[,;|]", cell) if part.strip()]
        for cell in table.columns[column]
    ]
    for name in () if form.emotions else (name for names in chosen for name in names):
        spellings.setdefault(key(name), name)
    if not 2 <= len(spellings) <= MAX_EMOTIONS:
        raise SmilestreamError(
            f"{table.path}: {column} has {len(spellings)} different answers, not 2 to {MAX_EMOTIONS}"
        )
    keys = [set(map(key, names)) for names in chosen]
    order = list(spellings) if form.emotions else sorted(spellings)
    picks = pd.DataFrame({spellings[name]: [name in own for own in keys] for name in order}, dtype=float)
    votes = picks.groupby(groups["stimulus"]).sum()
    if (votes.nunique(axis=1) == 1).mean() > 0.9:
        raise SmilestreamError(
            f"{table.path} has a row for every {column}, chosen or not: keep only the rows of those that were chosen, "
            "or give each emotion a column"
        )
    if not form.choice_column and len(picks) >= 3 * len(votes) and ((votes > 0).sum(axis=1) == 1).all():
        raise SmilestreamError(
            f"{table.path}: {column} never differs within a stimulus, so it may be the emotion that was shown. "
            "Name the column of the answers with --choice-column"
        )
    return Answers(picks, f"Each row's {column} is its pick", {})
