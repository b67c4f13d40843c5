"""The CSV tables, written as the results come."""

import csv
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, TextIO

import numpy as np

from smilestream.face.measures import MEASURES
from smilestream.smile.results import FrameResult, Smile
from smilestream.video.frame import MAX_GAP_S

SMILE_COLUMNS = [field.name for field in fields(Smile) if field.name not in ("emotions", "curve", "picture")]
FACE_COLUMNS = ["face", "first_seen_s", "last_seen_s", "tracked_s", "smiles"]


def cell(value: Any) -> Any:
    """Unknown is empty, and text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"  # the spelling that R, pandas and Excel all read
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.6g}" if abs(value) < 1 else f"{value:.4f}"
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return "'" + value
    return value


def write_table(file: TextIO, columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(cell, columns))
    writer.writerows(map(cell, row) for row in rows)


def write_smiles(file: TextIO, smiles: Iterable[Smile], emotions: Sequence[str]) -> None:
    ordered = sorted(smiles, key=lambda smile: (smile.onset_s, smile.face))
    rows = ([*(getattr(smile, name) for name in SMILE_COLUMNS), *smile.emotions.values()] for smile in ordered)
    write_table(file, SMILE_COLUMNS + [f"p_{name}" for name in emotions], rows)


class FrameTable:
    def __init__(self, file: TextIO, emotions: Sequence[str]) -> None:
        numbers = ["smile", "p_spontaneous", *MEASURES, *(f"p_{name}" for name in emotions)]
        write_table(file, ["frame", "time_s", "face", *numbers], [])
        self._file = file
        self._no_face = "," * len(numbers) + "\n"
        self._numbers = "".join(",%.2f" if name.endswith(("_deg", "_px")) else ",%.5f" for name in numbers) + "\n"

    def write(self, result: FrameResult) -> None:
        start, faces = f"{result.index},{result.time_s:.6f},", result.faces
        if not len(faces):
            self._file.write(start + self._no_face)
            return
        values = np.column_stack([faces.smile, faces.p_spontaneous, faces.measures, faces.emotions]).tolist()
        for face, row in zip(faces.ids, values, strict=True):
            self._file.write(f"{start}{face}{self._numbers % tuple(row)}".replace("nan", ""))


@dataclass
class Presence:
    first_seen_s: float
    last_seen_s: float
    tracked_s: float = 0.0
    smiles: int = 0


class FaceTable:
    """How long each face was tracked. A frame lasts until the next, and the last as long as the one before."""

    def __init__(self) -> None:
        self.faces: dict[int, Presence] = {}
        self._ids: list[int] = []
        self._time_s = self._step_s = 0.0

    def write(self, result: FrameResult) -> None:
        self._step_s, self._time_s = result.time_s - self._time_s, result.time_s
        for face in self._ids:
            self.faces[face].tracked_s += min(self._step_s, MAX_GAP_S)
        self._ids = result.faces.ids
        for face in self._ids:
            self.faces.setdefault(face, Presence(result.time_s, result.time_s)).last_seen_s = result.time_s

    def count(self, smile: Smile) -> None:
        self.faces[smile.face].smiles += 1

    def rows(self) -> list[tuple[int, float, float, float, int]]:
        last = min(self._step_s, MAX_GAP_S)
        return [
            (
                face,
                p.first_seen_s,
                p.last_seen_s,
                p.tracked_s + last * (face in self._ids and p.tracked_s > 0),
                p.smiles,
            )
            for face, p in sorted(self.faces.items())
        ]

    def longest(self) -> int | None:
        return max(self.faces, key=lambda face: self.faces[face].tracked_s, default=None)
