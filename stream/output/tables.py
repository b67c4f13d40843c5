"""The CSV tables, written as the results come."""

import csv
import io
import math
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, fields, replace
from typing import Any, TextIO

import numpy as np

from smilestream.face.people import Cast, Role
from smilestream.output.cast import NOBODY, SettledRows, settled_smiles
from smilestream.signals.catalogue import COLUMN, SIGNALS
from smilestream.signals.signal import FLAG
from smilestream.smile.results import FrameResult, Smile
from smilestream.video.gaps import lasts_s

FRAMES, SMILES, FACES = "frames.csv", "smiles.csv", "faces.csv"
FOUND = ".smiles.csv"  # a copy that nobody edits, for the study's table
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEGATIVE = re.compile(r"-[0-9]*\.?[0-9]+")


@dataclass
class Presence:
    """A row of `faces.csv`."""

    face: int
    person: int | None
    first_seen_s: float
    last_seen_s: float
    tracked_s: float = 0.0
    mouth_visible_s: float = 0.0
    smiles: int = 0
    still: bool | None = None

    @property
    def who(self) -> int:
        """Its person. Results of format 1 know none, and there each face stands for itself."""
        return self.face if self.person is None else self.person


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


def clip_probability(smiles: Iterable[Smile]) -> float | None:
    """The mean over one face's smiles, or None if none has a score."""
    scored = [smile.p_spontaneous for smile in smiles if smile.p_spontaneous is not None]
    return sum(scored) / len(scored) if scored else None


@dataclass(frozen=True)
class Settled:
    """A source's faces and smiles, once it is known who was there."""

    faces: list[Presence]
    smiles: list[Smile]
    frames_with_face: int
    emotions: Sequence[str]

    @property
    def people(self) -> int | None:
        people = {seen.person for seen in self.faces if not seen.still}
        return None if None in people else len(people)

    @property
    def p_spontaneous(self) -> float | None:
        """Of the person seen longest."""
        seconds: dict[int, float] = defaultdict(float)
        for seen in self.faces:
            seconds[seen.who] += 0 if seen.still else seen.tracked_s
        longest = max(seconds, key=seconds.__getitem__, default=None)
        own = {seen.face for seen in self.faces if seen.who == longest}
        return clip_probability(smile for smile in self.smiles if smile.face in own)

    def texts(self) -> dict[str, str]:
        """`smiles.csv` and `faces.csv`."""
        write_table(faces := io.StringIO(), COLUMNS[FACES], map(astuple, self.faces))
        return {SMILES: smiles_text(self.smiles, self.emotions), FACES: faces.getvalue()}


def _profile(emotions: Sequence[str]) -> list[str]:
    return [f"p_{name}" for name in emotions]


def smiles_text(smiles: Iterable[Smile], emotions: Sequence[str]) -> str:
    rows = ([*(getattr(smile, name) for name in COLUMNS[SMILES]), *smile.emotions.values()] for smile in smiles)
    write_table(text := io.StringIO(), COLUMNS[SMILES] + _profile(emotions), rows)
    return text.getvalue()


def frame_lines(rows: SettledRows, streamed: Iterator[str]) -> Iterator[str]:
    """`frames.csv`, from its lines as they were streamed."""
    yield next(streamed)
    at = COLUMNS[FRAMES].index("face")
    for line, kept, face, still in zip(streamed, rows.kept, rows.face, rows.still, strict=True):
        if kept:
            cells = line.removesuffix("\n").split(",")
            cells[at:] = [""] * len(cells[at:]) if face == NOBODY else [str(face), *cells[at + 1 :]]
            if still == 1:
                cells[COLUMNS[FRAMES].index("p_spontaneous")] = ""
            yield ",".join(cells) + "\n"


class Tables:
    """The three tables of one source. `frames.csv` is streamed, and `settle` gives the rest at any time."""

    def __init__(self, frames_file: TextIO, emotions: Sequence[str], blendshapes: Sequence[str] = ()) -> None:
        self.frames = 0
        self._file, self._emotions = frames_file, emotions
        write_table(frames_file, [*COLUMNS[FRAMES], *_profile(emotions), *blendshapes], [])
        places = [_PLACES.get(signal.unit, "%.5f") for signal in _IN_FRAMES] + ["%.5f"] * len([*emotions, *blendshapes])
        self._numbers = ",".join(["", places[0], "%.5f", *places[1:]]) + "\n"
        self._signals = [COLUMN[signal.name] for signal in _IN_FRAMES]
        self._smiles: list[Smile] = []
        self._rows = array("i")  # frame, face, frame, ...
        self._faces: dict[int, Presence] = {}
        self._last: dict[int, float] = {}  # the last frame's faces, and whether their mouths were visible
        self._time_s = self._step_s = 0.0
        self.streamed: Cast = {}  # who each face was taken for in its latest frame
        self._frames_with_face = 0

    def write(self, result: FrameResult) -> None:
        for face in result.faces.ids or [NOBODY]:
            self._rows.extend((self.frames, face))
        self.frames += 1
        self._frames_with_face += len(result.faces) > 0
        for face, person, still in zip(result.faces.ids, result.faces.people, result.faces.still, strict=True):
            self.streamed[face] = Role(face, person, None if person is None else bool(still))
        self._write_rows(result)
        self._count_time(result)
        self.add(result.smiles)

    def add(self, smiles: Iterable[Smile]) -> None:
        self._smiles += [replace(smile, picture=None) for smile in smiles]

    @property
    def rows(self) -> int:
        return len(self._rows) // 2

    def so_far(self) -> Settled:
        """With the ids as they were streamed. It takes no longer for many frames."""
        return Settled(*self._faces_and_smiles(self.streamed), self._frames_with_face, self._emotions)

    def settle(self, cast: Cast) -> tuple[Settled, SettledRows]:
        frames, ids = np.array(self._rows, int).reshape(-1, 2).T
        rows = SettledRows.of(frames, ids, cast)
        with_face = int(np.count_nonzero(np.diff(frames[rows.face != NOBODY], prepend=-1)))
        return Settled(*self._faces_and_smiles(cast), with_face, self._emotions), rows

    def _faces_and_smiles(self, cast: Cast) -> tuple[list[Presence], list[Smile]]:
        smiles = sorted(settled_smiles(self._smiles, cast), key=lambda smile: (smile.onset_s, smile.face))
        counts, faces = Counter(smile.face for smile in smiles), dict[int, Presence]()
        for streamed, seen in self._faces.items():
            if role := cast.get(streamed):
                first = Presence(
                    role.face, role.person, seen.first_seen_s, 0, smiles=counts[role.face], still=role.still
                )
                whole = faces.setdefault(role.face, first)
                # A frame lasts until the next, and the last as long as the one before.
                last_s = self._step_s * (streamed in self._last and self.frames > 1)
                whole.last_seen_s = seen.last_seen_s
                whole.tracked_s += seen.tracked_s + last_s
                whole.mouth_visible_s += seen.mouth_visible_s + last_s * self._last.get(streamed, 0)
        return [faces[face] for face in sorted(faces)], smiles

    def _write_rows(self, result: FrameResult) -> None:
        start, faces = f"{result.index},{result.time_s:.6f},", result.faces
        if not len(faces):
            self._file.write(start + "," * self._numbers.count(",") + "\n")
            return
        signals = faces.signals[:, self._signals]
        columns = signals[:, 0], faces.p_spontaneous, signals[:, 1:], faces.emotions, faces.blendshapes
        values = np.column_stack(columns).tolist()
        for face, row in zip(faces.ids, values, strict=True):
            numbers = (self._numbers % tuple(row)).replace("?1", cell(True)).replace("?0", cell(False))
            self._file.write(f"{start}{face}{numbers}".replace("?", "").replace("nan", ""))

    def _count_time(self, result: FrameResult) -> None:
        self._step_s, self._time_s = lasts_s(result.time_s - self._time_s), result.time_s
        for face, visible in self._last.items():
            self._faces[face].tracked_s += self._step_s
            self._faces[face].mouth_visible_s += self._step_s * visible
        self._last = dict(zip(result.faces.ids, result.faces.measure("mouth_visible").tolist(), strict=True))
        for face in self._last:
            if face not in self._faces:
                self._faces[face] = Presence(face, None, result.time_s, result.time_s)
            self._faces[face].last_seen_s = result.time_s
