"""Reads the tables that people make: CSV with any usual separator, or the first sheet of an Excel file."""

import csv
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from smilestream.output.tables import FORMULA_STARTS, write_table
from smilestream.system.files import atomic
from smilestream.usage.errors import SmilestreamError

MAX_BYTES = 200_000_000
MAX_CELLS = 20_000_000
_HEADER_WITHIN = 30  # rows
_MISSING = re.compile(r"|NA|(?i:n/a|nan|null|-?inf(inity)?|#n/a|#[a-z/0]+[!?])")


def key(text: str) -> str:
    """What stays the same when a name is typed again: not its letter case, nor space against underscore."""
    return re.sub(r"[\s_-]+", "_", text.strip().casefold())


def label_key(text: str) -> str:
    """The same for an id, in which a spreadsheet may have turned 007 into 7 or 7.0."""
    text = unicodedata.normalize("NFKC", text)
    whole = re.fullmatch(r"0*(\d+)([.,]0+)?", text)
    return whole[1] if whole else " ".join(text.casefold().split())


@dataclass(frozen=True)
class Table:
    """Cells are trimmed text. `lines` gives each row's place in the file."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]

    def find(self, name: str) -> str | None:
        return next((column for column in self.columns if key(column) == key(name)), None)

    def name(self, *names: str) -> str:
        """The first of these columns that there is, as the file spells it."""
        if (found := next(filter(None, map(self.find, names)), None)) is None:
            has = ", ".join(list(self.columns)[:20])
            raise SmilestreamError(f"{self.path} has no column {names[0]!r}. It has: {has}")
        return found

    def take(self, rows: Sequence[int]) -> Table:
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        return Table(self.path, columns, [self.lines[row] for row in rows])

    def error(self, row: int, problem: str) -> SmilestreamError:
        return SmilestreamError(f"{self.path}, line {self.lines[row]}: {problem}")

    def filled(self, name: str) -> list[str]:
        cells = self.columns[self.name(name)]
        if gaps := {cell for cell in set(cells) if is_missing(cell)}:
            row = next(row for row, cell in enumerate(cells) if cell in gaps)
            raise self.error(row, f"{name} is {f'missing ({cells[row]})' if cells[row] else 'empty'}")
        return cells

    def numbers(self, name: str) -> np.ndarray:
        cells = self.filled(name)
        commas = [row for row, cell in enumerate(cells) if "," in cell]
        if commas and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cells[row]) for row in commas):
            raise self.error(
                commas[0], f"the comma in {cells[commas[0]]!r} may mark decimals or thousands: use a point, or nothing"
            )
        values = np.array([number(cell) for cell in cells])
        if len(bad := np.flatnonzero(~np.isfinite(values))):
            raise self.error(int(bad[0]), f"{name} is {cells[bad[0]]!r}, not a number")
        return values


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def number(cell: str) -> float:
    """NaN if the cell holds none."""
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan


def read_table(path: Path, *known: str) -> Table:
    """The header is the first row that has a `known` column and another. Titles above it and empty rows are skipped."""
    if path.stat().st_size > MAX_BYTES:
        raise SmilestreamError(f"{path} is past the limit of {MAX_BYTES // 10**6} MB")
    readings = [_sheet_rows(path)] if path.suffix.lower() in (".xlsx", ".xlsm") else _text_rows(path)
    try:
        for rows in readings:
            numbered = ((line, [cell.strip() for cell in row]) for line, row in enumerate(rows, 1))
            for _, header in itertools.islice(numbered, _HEADER_WITHIN):
                if set(map(key, known)) & set(map(key, header)) and sum(map(bool, header)) > 1:
                    return _table(path, header, numbered)
    except csv.Error as error:
        raise SmilestreamError(f"{path} is not a table: {error}") from error
    raise SmilestreamError(f"{path} has no header row with a column {known[0]!r}")


def _text_rows(path: Path) -> list[Iterable[Sequence[str]]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise SmilestreamError(f"{path} is not UTF-8 text: save it as CSV UTF-8 or as .xlsx") from error
    return [csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True) for separator in ",;\t|"]


def _sheet_rows(path: Path) -> Iterable[Sequence[str]]:
    import openpyxl

    try:
        sheet = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True).worksheets[0]
    except (BadZipFile, KeyError, ValueError) as error:
        raise SmilestreamError(f"{path} is not an Excel workbook") from error
    sheet.reset_dimensions()  # some programs write wrong ones
    return (["" if value is None else str(value) for value in row] for row in sheet.iter_rows(values_only=True))


def _table(path: Path, header: list[str], rows: Iterable[tuple[int, list[str]]]) -> Table:
    named = [(position, name) for position, name in enumerate(header) if name]
    keys = [key(name) for _, name in named]
    if len(set(keys)) < len(keys):
        raise SmilestreamError(f"{path} has two columns called {next(k for k in keys if keys.count(k) > 1)!r}")
    table = Table(path, {name: [] for _, name in named}, [])
    for line, row in rows:
        if not any(row) or row == header:  # files that were pasted together repeat their header
            continue
        table.lines.append(line)
        if any(row[named[-1][0] + 1 :]):
            raise table.error(-1, "the row has more cells than the header has names")
        if len(table.lines) * len(named) > MAX_CELLS:
            raise SmilestreamError(f"{path} is past the limit of {MAX_CELLS // 10**6} million cells")
        for position, name in named:
            table.columns[name].append(row[position] if position < len(row) else "")
    if not table.lines:
        raise SmilestreamError(f"{path} has a header and no rows")
    return table


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        write_table(file, columns, rows)


def as_csv(table: pd.DataFrame) -> str:
    text = io.StringIO()
    write_table(text, list(table.columns), table.astype(object).where(table.notna(), None).to_numpy().tolist())
    return text.getvalue()


def read_written(path: Path, text_columns: Sequence[str]) -> pd.DataFrame:
    """What `write_csv` was given: without the apostrophes that keep a spreadsheet from running a cell."""
    guard = f"(^|,)(\"?)'(?=[{re.escape(''.join(FORMULA_STARTS))}])"
    text = re.sub(guard, r"\1\2", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
    return pd.read_csv(io.StringIO(text), dtype=dict.fromkeys(text_columns, str), keep_default_na=False, na_values=[""])
