"""Reads our own tables again, which their users may have edited."""

import csv
from collections.abc import Iterator
from pathlib import Path

from smilestream.output.tables import FACES, FOUND, FRAMES, SMILES

_TIME = {FRAMES: "time_s", SMILES: "onset_s", FOUND: "onset_s", FACES: "tracked_s"}  # a column of every format


def read_rows(path: Path) -> Iterator[dict[str, str]]:
    """Of a table of ours, as text. One that is not there has none."""
    if path.is_file():
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            yield from csv.DictReader(file)


def is_readable(table: Path) -> bool:
    """Whether it is there, and still has our header: a spreadsheet may have saved it otherwise."""
    try:
        with table.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            return {"face", _TIME[table.name]} <= set(next(csv.reader(file), []))
    except OSError, csv.Error:
        return False


def found_smiles(folder: Path) -> list[dict[str, str]] | None:
    """A result's smiles, whatever its user has done to `smiles.csv`. None if they can't be told, as in format 1."""
    table = folder / (FOUND if (folder / FOUND).exists() else SMILES)
    try:
        rows = list(read_rows(table))
        whole = all(None not in row and float(row["onset_s"]) <= float(row["offset_s"]) for row in rows)
    except KeyError, ValueError, TypeError, csv.Error:
        return None
    return rows if whole and is_readable(table) else None
