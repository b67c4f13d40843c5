"""Features as numbers, with the kind of term that each gets and the names of its levels."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from smilestream.research.sheets import Table, key, label_key, number
from smilestream.usage.errors import SmilestreamError

MAX_LEVELS = 5  # of an ordinal feature
_LEVELS = ["low", "medium", "high"]
_MAX_FEATURES = 200


@dataclass(frozen=True)
class Features:
    name: str
    values: pd.DataFrame
    basis: list[str]  # of each column
    levels: dict[str, list[str]] = field(default_factory=dict)  # of the columns whose numbers stand for words
    of_mouths: str | None = None  # the set, B or C, that the first columns are

    def plus(self, other: Features) -> Features:
        new = ~other.values.columns.isin(self.values.columns)
        values = pd.concat([self.values, other.values.loc[:, new]], axis=1)
        basis = self.basis + np.array(other.basis, dtype=object)[new].tolist()
        return Features(f"{self.name}+{other.name}", values, basis, other.levels | self.levels, self.of_mouths)

    def take(self, rows: np.ndarray) -> Features:
        return replace(self, values=self.values.iloc[rows].reset_index(drop=True))

    def label(self, name: str, value: float) -> str:
        return self.levels[name][int(value)] if name in self.levels else f"{value:.4g}"


def is_ordinal(cells: Sequence[str]) -> bool:
    numbers = {number(cell) for cell in set(cells)}
    return set(map(key, cells)) <= set(_LEVELS) or (len(numbers) <= MAX_LEVELS and all(n % 1 == 0 for n in numbers))


def is_words(cells: Sequence[str]) -> bool:
    return all(np.isnan(number(cell)) for cell in set(cells))


def from_columns(
    table: Table, wanted: Sequence[str], categories: Collection[str] = (), straight: bool = False
) -> Features:
    """Words, and the columns among `categories`, are unordered. Numbers get splines, or else `straight` lines."""
    names = list(dict.fromkeys(map(table.name, wanted)))
    if len(names) > _MAX_FEATURES:
        raise SmilestreamError(f"{len(names)} features are past the limit of {_MAX_FEATURES}: choose with --features")
    values, levels, unordered = {}, {}, set()
    for name in names:
        cells = table.filled(name)
        if set(map(key, cells)) <= set(_LEVELS) and not straight:
            values[name], levels[name] = np.array([_LEVELS.index(key(cell)) for cell in cells]), _LEVELS
        elif is_words(cells) or key(name) in map(key, categories):
            _, first, values[name] = np.unique(list(map(label_key, cells)), return_index=True, return_inverse=True)
            levels[name] = [cells[row] for row in first]
            unordered.add(name)
        else:
            try:
                values[name] = table.numbers(name)
            except SmilestreamError as error:
                raise SmilestreamError(f"{error}. If its values are names, list it with --categories") from error
    ordinal = all(is_ordinal(table.columns[name]) for name in names if name not in unordered)
    numeric = "linear" if straight else "ordinal" if ordinal else "cubic"
    basis = ["category" if name in unordered else numeric for name in names]
    label = "+".join(names) if len(names) <= 4 else f"{len(names)} columns"
    return Features(label, pd.DataFrame(values, dtype=float), basis, levels)
