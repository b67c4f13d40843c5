"""A study's results, by person: their smiles, and when and where they were seen."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from smilestream.output.stored import is_readable, read_rows
from smilestream.output.summary import INCOMPLETE, Summary, find_summaries, find_summary
from smilestream.output.tables import FACES, FRAMES
from smilestream.research.spans import union, without
from smilestream.study.combined import Row, count_once, span_of
from smilestream.study.edits import Note
from smilestream.usage.errors import SmilestreamError
from smilestream.video.gaps import MAX_GAP_S

_BOX = ["box_left_px", "box_top_px", "box_width_px", "box_height_px"]
_READ = {"frame", "time_s", "face", "smile", "mouth_visible", "iod_px", *_BOX}


@dataclass(frozen=True)
class Entry:
    """A smile, as the model found it or as a coder left it."""

    key: str  # within its result
    person: int
    onset_s: float
    offset_s: float
    verdict: str | None = None
    p_spontaneous: float = math.nan
    amplitude_iod: float = math.nan
    cut_start: bool = False

    @staticmethod
    def of(row: Row) -> Entry:
        p, amplitude = (float(row[name] or "nan") for name in ("p_spontaneous", "amplitude_iod"))
        bounds, cut = (float(row["onset_s"]), float(row["offset_s"])), row["cut_start"].upper() == "TRUE"
        return Entry(f"{row['face']}-{row['onset_s']}", _who(row), *bounds, row["verdict"] or None, p, amplitude, cut)


def smiling(smiles: Iterable[Entry]) -> np.ndarray:
    return union([(smile.onset_s, smile.offset_s) for smile in smiles])


def _who(row: Row) -> int:
    """Format 1 knows no people, and there each face stands for itself."""
    return int(row.get("person") or row["face"])


@dataclass(frozen=True)
class Person:
    """`tracked` and `visible` are spans: of the face, and of its mouth. The rest has a row for each frame."""

    tracked: np.ndarray
    visible: np.ndarray
    times: np.ndarray
    strength: np.ndarray
    boxes: np.ndarray  # xywh, which format 1 lacks
    iod_px: np.ndarray


@dataclass(frozen=True)
class Seen:
    recorded: np.ndarray  # spans
    people: dict[int, Person]  # without photographs, and those seen longest first


@dataclass(frozen=True, eq=False)
class Result:
    folder: Path
    summary: Summary
    smiles: list[Entry]
    elsewhere: np.ndarray  # the spans that a longer part of its recording counts
    remarks: str

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def recording(self) -> str:
        """What stays the same when its file is renamed or analysed again."""
        return self.summary.input.sha256 or self.name

    def seen(self) -> Seen:
        """Reads the frames, and keeps nothing."""
        try:
            if not (is_readable(self.folder / FRAMES) and is_readable(self.folder / FACES)):
                raise ValueError("one is missing, or was saved with another separator or header")
            who = {int(row["face"]): _who(row) for row in read_rows(self.folder / FACES) if row.get("still") != "TRUE"}
            table = pd.read_csv(
                self.folder / FRAMES, usecols=_READ.__contains__, nrows=self.summary.rows, dtype=float,
                true_values=["TRUE"], false_values=["FALSE"],
            )  # fmt: skip
            columns = dict(zip(table.columns, table.to_numpy().T, strict=True))
            frames, first, places = np.unique(columns["frame"], return_index=True, return_inverse=True)
            if len(frames) != self.summary.frames or (np.diff(columns["time_s"]) < 0).any():
                raise ValueError(f"rows of {FRAMES} have been removed or sorted")
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise SmilestreamError(f"{self.folder}: its tables can't be used: {error}. Analyze it again") from error
        starts = columns["time_s"][first]
        steps = np.minimum(np.diff(starts), MAX_GAP_S)  # a frame lasts until the next, the last as the one before
        spans = np.column_stack([starts, starts + np.append(steps, steps[-1:] if len(steps) else [0.0])])
        unknown, people = np.full(len(places), np.nan), {}
        for number in dict.fromkeys(who.values()):
            rows = np.flatnonzero(np.isin(columns["face"], [face for face in who if who[face] == number]))
            own, hidden = spans[places[rows]], columns.get("mouth_visible", unknown)[rows] == 0
            people[number] = Person(
                without(union(own), self.elsewhere),
                without(union(own[~hidden]), self.elsewhere),
                columns["time_s"][rows],
                columns["smile"][rows],
                np.column_stack([columns.get(name, unknown)[rows] for name in _BOX]),
                columns["iod_px"][rows],
            )
        order = sorted((n for n in people if len(people[n].times)), key=lambda n: -len(people[n].times))
        return Seen(without(union(spans), self.elsewhere), {number: people[number] for number in order})


def open_study(study: Path, note: Note) -> list[Result]:
    """The results that the study's `smiles.csv` counts, with exactly its smiles."""
    if not study.is_dir():
        raise SmilestreamError(f"{study}: no such folder of results")
    if find_summary(study):
        raise SmilestreamError(f"{study} is one video's result: give the folder above it")
    summaries = find_summaries(study)
    videos, smiles = count_once(summaries, note)
    results, longer = [], defaultdict[object, list](list)
    for folder, rows in smiles.items():
        summary = summaries[folder]
        entries = sorted(map(Entry.of, rows), key=lambda entry: entry.onset_s)
        spans = longer[summary.input.sha256 or folder]
        results.append(Result(folder, summary, entries, union(spans), videos[folder]["message"].strip()))
        spans.append(span_of(summary))
    for folder, row in videos.items():
        if row["status"] == INCOMPLETE:
            note(f"{folder.name} is left out. {row['message']}")
    if not results:
        raise SmilestreamError(f"{study} holds no result of smilestream analyze")
    return sorted(results, key=lambda result: result.name)
