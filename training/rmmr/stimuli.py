"""Reads the stimuli, and makes the paper's feature sets of them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from smilestream.face.align import align
from smilestream.research.sheets import Table, is_missing, key, label_key, read_table
from smilestream.signals.mouth import CORNERS, MOUTH_POINTS, centre, mouth_shape
from smilestream.training.meshsmilenet.extract import track_video
from smilestream.training.rmmr.features import MAX_LEVELS, Features, from_columns, is_ordinal, is_words
from smilestream.training.rmmr.ratings import stimulus_rows
from smilestream.training.rmmr.shape import MouthSpace, coordinates
from smilestream.usage.errors import SmilestreamError, listed
from smilestream.video.container import SUFFIXES

XY = [f"{axis}{point + 1}" for axis in "xy" for point in range(MOUTH_POINTS)]
PCS = ["PC1", "PC2", "PC3"]
_PAPER_XY = [f"L{column + 1}" for column in range(2 * MOUTH_POINTS)]
_IMAGE_COLUMNS = ("image", "path", "file")
_PLAUSIBLE_WIDTH_IOD = (0.25, 1.1)


@dataclass(frozen=True)
class Stimuli:
    table: Table
    id_column: str
    ids: list[str]
    mouths: np.ndarray | None  # (stimuli, 30, 2)
    space: MouthSpace | None
    not_exportable: str | None  # why a model of these mouths can't run on faces

    @property
    def scores(self) -> np.ndarray | None:
        return self.space.transform(self.mouths) if self.space and self.mouths is not None else None

    def with_columns(self, ratings: Table, names: Collection[str]) -> Stimuli:
        """Adds those of the features that only the ratings have."""
        columns, rows = dict(self.table.columns), stimulus_rows(ratings, self.id_column, self.ids).tolist()
        for name in (ratings.name(name) for name in names if ratings.find(name) and not self.table.find(name)):
            columns[name] = cells = [""] * len(self.ids)
            for line, (row, cell) in enumerate(zip(rows, ratings.filled(name), strict=True)):
                cells[row] = cells[row] or cell
                if label_key(cells[row]) != label_key(cell):
                    problem = f"{name} differs within the stimulus {self.ids[row]!r}"
                    raise ratings.error(line, f"{problem}. If it describes the rater, list it with --covariates")
        return replace(self, table=replace(self.table, columns=columns))

    def feature_sets(self, wanted: Sequence[str], categories: Collection[str] = ()) -> list[Features]:
        """Columns alone are one set. Beside a letter or a plus, each entry is a set. The default is C, if any."""
        table = self.table
        if not wanted:
            if self.mouths is not None or all(map(table.find, PCS)):
                return [self._paper_set("C")]
            wanted = [name for name in table.columns if name != self.id_column and not _is_remark(table.columns[name])]
        if not wanted:
            raise SmilestreamError(f"{table.path} has no column that could be a feature")
        if all(table.find(name) or not ("+" in name or self._is_set(name)) for name in wanted):
            return [from_columns(table, wanted, categories)]
        sets = [self._joined([part.strip() for part in entry.split("+")], categories) for entry in wanted]
        return list({features.name: features for features in sets}.values())

    def _is_set(self, name: str) -> bool:
        return name.upper() in ("A", "B", "C") and not self.table.find(name)

    def _joined(self, parts: list[str], categories: Collection[str]) -> Features:
        letters = sorted({part.upper() for part in parts if self._is_set(part)}, reverse=True)
        columns = [part for part in parts if not self._is_set(part)]
        joined, *others = [
            *map(self._paper_set, letters),
            *([from_columns(self.table, columns, categories)] if columns else []),
        ]
        for other in others:
            joined = joined.plus(other)
        return joined

    def _paper_set(self, letter: str) -> Features:
        table = self.table
        if letter == "A":
            others = {key(name) for name in (self.id_column, *XY, *_PAPER_XY)}
            names = [name for name, cells in table.columns.items() if key(name) not in others and is_ordinal(cells)]
            if not names:
                raise SmilestreamError(
                    f"set A needs columns of up to {MAX_LEVELS} ordered levels, and {table.path} has none"
                )
            return replace(from_columns(table, names), name="A")
        if self.mouths is None:
            if letter == "C" and all(map(table.find, PCS)):
                return replace(from_columns(table, PCS), name="C")
            raise SmilestreamError(
                f"set {letter} needs mouths: give {table.path} an image column, or x1..x30 and y1..y30"
            )
        values = self.mouth_values(letter, self.mouths)
        return Features(letter, values, ["cubic"] * values.shape[1], of_mouths=letter)

    def mouth_values(self, letter: str, mouths: np.ndarray) -> pd.DataFrame:
        assert self.space
        if letter == "B":
            return pd.DataFrame(coordinates(mouths), columns=XY)
        return pd.DataFrame(self.space.transform(mouths), columns=PCS)


def _is_remark(cells: list[str]) -> bool:
    """Words that are each stimulus's own, or that some lack, tell nothing that stimuli share."""
    return is_words(cells) and (
        any(map(is_missing, cells)) or (len(set(cells)) == len(cells) and not is_ordinal(cells))
    )


def _folder_table(folder: Path, ratings: Table, stimulus_column: str) -> Table:
    """The rated stimuli, each with the picture that has its name, with or without the suffix."""
    files: dict[str, set[str]] = {}
    for path in folder.iterdir():
        for name in (path.name, path.stem) if path.suffix.lower() in SUFFIXES else ():
            files.setdefault(label_key(name), set()).add(path.name)
    rated = {label_key(name): name for name in reversed(ratings.filled(stimulus_column))}
    if missing := sorted(name for own, name in rated.items() if own not in files):
        raise SmilestreamError(f"{folder} has no picture of {listed(missing)}")
    if twice := sorted(name for own in rated if len(files[own]) > 1 for name in files[own]):
        raise SmilestreamError(f"{folder} has several pictures of one stimulus: {listed(twice)}")
    order = sorted(rated, key=lambda own: (len(own), own) if own.isdecimal() else (np.inf, own))
    columns = {
        ratings.name(stimulus_column): [rated[own] for own in order],
        "(picture)": [min(files[own]) for own in order],
    }
    return Table(folder, columns, list(range(1, len(order) + 1)))


def read_stimuli(
    path: Path,
    ratings: Table,
    stimulus_column: str,
    eye_distance: float | None,
    on_progress: Callable[[int, int], None],
) -> Stimuli:
    """`eye_distance` gives the coordinates' unit, and vouches that they are in the order of `smile.mouth`."""
    table = _folder_table(path, ratings, stimulus_column) if path.is_dir() else read_table(path, stimulus_column)
    id_column, ids = table.name(stimulus_column), table.filled(stimulus_column)
    if (twice := pd.Series([label_key(name) for name in ids]).duplicated()).any():
        raise table.error(int(twice.argmax()), f"the stimulus {ids[twice.argmax()]!r} is listed twice")

    mouths = None
    problem: str | None = "the stimuli have no mouths"
    if columns := next((names for names in (XY, _PAPER_XY) if all(map(table.find, names))), None):
        mouths = np.array([table.numbers(name) for name in columns]).reshape(2, MOUTH_POINTS, -1).T
        mouths, problem = _standardise(mouths, eye_distance, path)
    elif column := next(filter(table.find, ("(picture)", *_IMAGE_COLUMNS)), None):
        mouths, problem = _mouths_in(path if path.is_dir() else path.parent, table.filled(column), on_progress), None
    try:
        return Stimuli(table, id_column, ids, mouths, None if mouths is None else MouthSpace().fit(mouths), problem)
    except ValueError as error:
        raise SmilestreamError(f"{path}: {error}") from error


def _standardise(mouths: np.ndarray, eye_distance: float | None, path: Path) -> tuple[np.ndarray, str | None]:
    x, y = mouths.mean(axis=0).T
    left = CORNERS[1]
    is_ring = (np.diff(x[: left + 1]) > 0).all() and (np.diff([*x[left:], x[0]]) < 0).all()
    lower_first = y[1:left].mean() <= y[left + 1 :].mean()
    if eye_distance is None:
        if is_ring:  # any order fits the model alike, but this one gives the components their usual signs
            mouths = centre(mouths if lower_first else np.roll(mouths[:, ::-1], 1, axis=1))
        return mouths, "the coordinates' unit and point order are unknown (see --eye-distance)"
    if not (is_ring and lower_first):
        raise SmilestreamError(
            f"{path}: the points must start at the corner with the lowest x, follow the lower lip, "
            "and return along the upper, with y up"
        )
    if not _PLAUSIBLE_WIDTH_IOD[0] < (width := (x[left] - x[0]) / eye_distance) < _PLAUSIBLE_WIDTH_IOD[1]:
        raise SmilestreamError(
            f"--eye-distance makes the mouths {width:.2g} eye distances wide, and real ones are about 0.6"
        )
    return centre(mouths / eye_distance), None


def _mouths_in(folder: Path, names: list[str], on_progress: Callable[[int, int], None]) -> np.ndarray:
    """Of a video, the last frame counts, as in the paper."""
    faces = []
    for name in names:
        faces.append(track_video(folder / name.replace("\\", "/"))[1][-1:])
        on_progress(len(faces), len(names))
    if lacking := [name for name, points in zip(names, faces, strict=True) if not len(points)]:
        raise SmilestreamError(f"no face with a visible mouth was found in {listed(lacking)}: leave out those stimuli")
    return mouth_shape(align(np.concatenate(faces)).points)
