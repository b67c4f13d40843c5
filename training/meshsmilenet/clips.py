"""A dataset of smiles, as `extract` leaves it: `clips.csv` and a file of landmarks for each clip."""

from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from smilestream.training.tables import read_written, write_csv
from smilestream.usage.errors import SmilestreamError

TABLE = "clips.csv"


@dataclass(frozen=True)
class Clip:
    name: str
    spontaneous: bool
    subject: str
    fold: int
    time_s: np.ndarray  # of the frames with a face; may be empty
    points: np.ndarray  # (frames, 478, 3) in pixels


def read_landmarks(path: Path) -> tuple[np.ndarray, np.ndarray]:
    try:
        with np.load(path) as arrays:
            return arrays["time_s"], arrays["points"]
    except (ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise SmilestreamError(f"{path} is damaged: delete it and run extract again") from error


def write_clip_table(folder: Path, clips: pd.DataFrame) -> None:
    write_csv(folder / TABLE, list(clips), clips.itertuples(index=False))


def read_clip_table(folder: Path) -> pd.DataFrame:
    if not (folder / TABLE).is_file():
        raise SmilestreamError(f"{folder} has no {TABLE}: make it with smilestream-train extract")
    return read_written(folder / TABLE, ["path", "subject"])


def read_dataset(folder: Path) -> tuple[pd.DataFrame, list[Clip]]:
    table = read_clip_table(folder)
    clips = [
        Clip(
            row["path"],
            row["label"] == "spontaneous",
            row["subject"],
            row["fold"],
            *read_landmarks(folder / row["landmarks"]),
        )
        for row in table.to_dict("records")
    ]
    return table, clips
