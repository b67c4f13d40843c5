"""The CSV tables, written as the results come."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, fields, replace
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from smilestream.signals.catalogue import COLUMN, SIGNALS
from smilestream.signals.signal import FLAG
from smilestream.smile.results import FrameResult, Smile
from smilestream.video.gaps import lasts_s

FRAMES, SMILES, FACES = "frames.csv", "smiles.csv", "faces.csv"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEGATIVE = re.compile(r"-[0-9]*\.?[0-9]+")


@dataclass
class Presence:
    """A row of `faces.csv`."""

    face: int
    first_seen_s: float
    last_seen_s: float
    tracked_s: float = 0.0
    smiles: int = 0


_IN_FRAMES = [signal for signal in SIGNALS if signal.in_frames]
# Each table's columns. The emotion profile, whose names are its model's, follows those of frames and smiles.
COLUMNS = {
    FRAMES: ["frame", "time_s", "face", _IN_FRAMES[0].name, "p_spontaneous", *(s.name for s in _IN_FRAMES[1:])],
    SMILES: [field.name for field in fields(Smile) if field.name not in ("signals", "emotions", "curve", "picture")]
    + [signal.name for signal in SIGNALS if signal.per_smile],
    FACES: [field.name for field in fields(Presence)],
}
_PLACES = {FLAG: "?%.0f", "degrees": "%.2f", "pixels": "%.2f"}  # by unit; a flag is marked, to be spelled out


def cell(value: Any) -> Any:
    """Unknown is empty, and text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"  # the spelling that R, pandas and Excel all read
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.6g}" if abs(value) < 1 else f"{value:.4f}"
    if isinstance(value, str) and value.startswith(FORMULA_STARTS) and not _NEGATIVE.fullmatch(value):
        return "'" + value
    return value


def write_table(file: TextIO, columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(cell, columns))
    writer.writerows(map(cell, row) for row in rows)


def read_rows(path: Path) -> Iterator[dict[str, str]]:
    """Of a table of ours, as text. One that is not there has none."""
    if path.is_file():
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            yield from csv.DictReader(file)


def clip_probability(smiles: Iterable[Smile]) -> float | None:
    """The mean over one face's smiles, or None if none has a score."""
    scored = [smile.p_spontaneous for smile in smiles if smile.p_spontaneous is not None]
    return sum(scored) / len(scored) if scored else None


class Tables:
    """The three tables of one source. `frames.csv` is written as the results come, and the others when asked for."""

    def __init__(self, frames_file: TextIO, emotions: Sequence[str]) -> None:
        self.frames = self.frames_with_face = 0
        self.smiles: list[Smile] = []
        self._file, self._profile = frames_file, [f"p_{name}" for name in emotions]
        write_table(frames_file, COLUMNS[FRAMES] + self._profile, [])
        places = [_PLACES.get(signal.unit, "%.5f") for signal in _IN_FRAMES] + ["%.5f"] * len(emotions)
        self._numbers = ",".join(["", places[0], "%.5f", *places[1:]]) + "\n"
        self._signals = [COLUMN[signal.name] for signal in _IN_FRAMES]
        self._faces: dict[int, Presence] = {}
        self._last_ids: list[int] = []
        self._time_s = self._step_s = 0.0

    def write(self, result: FrameResult) -> None:
        self.frames += 1
        self.frames_with_face += bool(len(result.faces))
        self._write_rows(result)
        self._count_time(result)
        self.add(result.smiles)

    def add(self, smiles: Iterable[Smile]) -> None:
        for smile in smiles:
            self._faces[smile.face].smiles += 1
            self.smiles.append(replace(smile, picture=None))

    def faces(self) -> list[Presence]:
        """A frame lasts until the next, and the last as long as the one before."""
        return [
            replace(seen, tracked_s=seen.tracked_s + self._step_s * (face in self._last_ids and seen.tracked_s > 0))
            for face, seen in sorted(self._faces.items())
        ]

    def p_spontaneous(self) -> float | None:
        """Of the face seen longest."""
        longest = max(self._faces, key=lambda face: self._faces[face].tracked_s, default=None)
        return clip_probability(smile for smile in self.smiles if smile.face == longest)

    def texts(self) -> dict[str, str]:
        """`smiles.csv` and `faces.csv` so far."""
        smiles, faces = io.StringIO(), io.StringIO()
        ordered = sorted(self.smiles, key=lambda smile: (smile.onset_s, smile.face))
        rows = ([*(getattr(smile, name) for name in COLUMNS[SMILES]), *smile.emotions.values()] for smile in ordered)
        write_table(smiles, COLUMNS[SMILES] + self._profile, rows)
        write_table(faces, COLUMNS[FACES], map(astuple, self.faces()))
        return {SMILES: smiles.getvalue(), FACES: faces.getvalue()}

    def _write_rows(self, result: FrameResult) -> None:
        start, faces = f"{result.index},{result.time_s:.6f},", result.faces
        if not len(faces):
            self._file.write(start + "," * self._numbers.count(",") + "\n")
            return
        signals = faces.signals[:, self._signals]
        values = np.column_stack([signals[:, 0], faces.p_spontaneous, signals[:, 1:], faces.emotions]).tolist()
        for face, row in zip(faces.ids, values, strict=True):
            numbers = (self._numbers % tuple(row)).replace("?1", cell(True)).replace("?0", cell(False))
            self._file.write(f"{start}{face}{numbers}".replace("?", "").replace("nan", ""))

    def _count_time(self, result: FrameResult) -> None:
        self._step_s, self._time_s = lasts_s(result.time_s - self._time_s), result.time_s
        for face in self._last_ids:
            self._faces[face].tracked_s += self._step_s
        self._last_ids = result.faces.ids
        for face in self._last_ids:
            if face not in self._faces:
                self._faces[face] = Presence(face, result.time_s, result.time_s)
            self._faces[face].last_seen_s = result.time_s
