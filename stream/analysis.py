"""Results as pandas tables, from a video or from a folder written earlier."""

import tempfile
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from smilestream.output.landmarks import LANDMARKS
from smilestream.output.overlay import COLOURS
from smilestream.output.stored import is_readable
from smilestream.output.summary import INCOMPLETE, NAME, find_summary
from smilestream.output.tables import COLUMNS, FRAMES
from smilestream.signals.catalogue import SIGNALS
from smilestream.signals.signal import FLAG
from smilestream.smile.results import UNCERTAIN
from smilestream.study.rescoring import rescore_study
from smilestream.study.run import run_study
from smilestream.usage.errors import SmilestreamError
from smilestream.usage.settings import SMILE_THRESHOLD, VIDEO_SIZE, Request, Settings, VideoSize

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TYPES = {
    "frame": "int64",
    "face": "Int64",
    "person": "Int64",
    "smiles": "int64",
    "cut_start": "bool",
    "cut_end": "bool",
}
_TYPES |= {"verdict": "string", "no_verdict_reason": "string", "still": "boolean"}
_TYPES |= {signal.name: "boolean" for signal in SIGNALS if signal.unit == FLAG}


@dataclass(frozen=True, eq=False)
class Analysis:
    """The tables of `frames.csv`, `smiles.csv` and `faces.csv`, `summary.json`, and `landmarks.npy` if there is one."""

    frames: pd.DataFrame = field(repr=False)
    smiles: pd.DataFrame
    faces: pd.DataFrame
    summary: dict[str, Any] = field(repr=False)
    landmarks: np.ndarray | None = field(repr=False)

    @staticmethod
    def load(folder: str | Path) -> Analysis:
        """Reads one video's folder of results."""
        folder = Path(folder)
        summary = find_summary(folder)
        if summary is None:
            raise SmilestreamError(f"{folder} is not one video's results: it has no readable {NAME}")
        if summary.status == INCOMPLETE:
            raise SmilestreamError(f"{folder} was interrupted while it was written: run analyze or rescore again")
        try:
            frames, smiles, faces = (
                _read_table(folder / name, summary.rows if name == FRAMES else None) for name in COLUMNS
            )
            landmarks = np.load(folder / LANDMARKS)[: summary.rows] if LANDMARKS in summary.files else None
        except (OSError, ValueError, EOFError) as error:
            raise SmilestreamError(f"{folder} is damaged: {error}") from error
        return Analysis(frames, smiles, faces, summary.to_dict(), landmarks)

    @property
    def p_spontaneous(self) -> float | None:
        """The mean over the smiles of the person seen longest."""
        return self.summary["p_spontaneous"]

    def plot(self) -> Figure:
        """Smile strength over time, with the smiles shaded, for the twelve people seen longest."""
        import matplotlib.pyplot as plt

        by = "person" if self.faces["person"].notna().all() else "face"
        faces = self.faces[~self.faces["still"].fillna(False)]
        ids = sorted(faces.groupby(by)["tracked_s"].sum().nlargest(12).index)
        rows = max(len(ids), 1)
        figure, axes = plt.subplots(
            rows, squeeze=False, sharex=True, figsize=(10, 0.9 + 1.6 * rows), layout="constrained"
        )
        times = self.frames.groupby("frame")["time_s"].first()
        legend = {}
        for who, ax in zip(ids, axes[:, 0], strict=False):
            own = faces["face"][faces[by] == who]
            strength = self.frames[self.frames["face"].isin(own)].set_index("frame")["smile"].reindex(times.index)
            ax.plot(times, strength, color="black", linewidth=1)
            for smile in self.smiles[self.smiles[by] == who].fillna({"verdict": "no verdict"}).to_dict("records"):
                colour = COLOURS.get(smile["verdict"], COLOURS[UNCERTAIN])
                legend[smile["verdict"]] = ax.axvspan(
                    smile["onset_s"], smile["offset_s"], color=colour, alpha=0.5, linewidth=0
                )
            ax.set(ylim=(-0.03, 1.03), ylabel=f"{by} {who}\nsmile strength")
        axes[-1, 0].set_xlabel("time (s)")
        if legend:
            figure.legend(legend.values(), legend, loc="outside upper right", ncols=4, frameon=False)
        return figure


def _read_table(path: Path, rows: int | None) -> pd.DataFrame:
    """With today's columns, and any that the user has added. Those that an older format lacks are empty."""
    if path.is_file() and not is_readable(path):
        raise ValueError(f"{path.name} was saved with another separator, encoding or header. Run analyze again")
    types = {column: _TYPES.get(column, "float64") for column in COLUMNS[path.name]}
    try:
        table = pd.read_csv(path, dtype=types, nrows=rows, encoding_errors="replace")
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path.name} has a cell that does not suit its column ({error})") from error
    types |= {column: "float64" for column in table if column.startswith("p_") and table.empty}
    return table.reindex(columns=list(dict.fromkeys([*COLUMNS[path.name], *table]))).astype(types)


def analyze(
    path: str | Path,
    output: str | Path | None = None,
    *,
    start_s: float = 0.0,
    end_s: float | None = None,
    fps: float | None = None,
    landmarks: bool = False,
    video: bool = True,
    video_size: VideoSize = VIDEO_SIZE,
    pictures: bool = True,
    jobs: int = 1,
    **settings: Any,
) -> Analysis:
    """Analyses a video, numbered pictures or a still image. Further keywords are those of `Settings`.

    With `output`, the results are also kept in `output/<the file's stem>/`, as the command line keeps them.
    More `jobs` share out a long video among processes, which needs a script's `if __name__ == "__main__"`.
    A damaged video gives the frames that decode, and a warning.
    """
    if Path(path).is_dir():
        raise SmilestreamError(f"{path} is a folder: analyze takes one file, and Analysis.load a folder of results")
    request = Request(start_s, end_s, video and output is not None, landmarks, pictures, fps, video_size)
    notes: list[str] = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch if output is None else output)
        (outcome,) = run_study([Path(path)], folder, Settings(**settings), request, jobs=jobs, note=notes.append)
        if outcome.folder is None:
            raise SmilestreamError(outcome.error)
        analysis = Analysis.load(outcome.folder)
    if outcome.copy_of:
        notes.append(f"{path} is the same recording as {outcome.copy_of}, so its result is {outcome.folder}")
    for warning in [*(f"{path}: {warning}" for warning in analysis.summary["warnings"]), *notes]:
        warnings.warn(warning, stacklevel=2)
    return analysis


def rescore(
    study: str | Path,
    *,
    pictures: bool = True,
    models: str | Path | None = None,
    device: str = "auto",
    smile_threshold: float = SMILE_THRESHOLD,
    blendshapes: bool = False,
) -> list[Path]:
    """Makes the tables and reports of a study, or of one result, again from the stored landmarks.

    Returns the folders that it renewed, and warns of each that it had to skip.
    """
    settings = Settings(models, device, smile_threshold=smile_threshold, blendshapes=blendshapes)
    notes: list[str] = []
    outcomes = list(rescore_study(Path(study), settings, pictures, jobs=1, note=notes.append))
    for warning in [*(outcome.error for outcome in outcomes if outcome.error), *notes]:
        warnings.warn(warning, stacklevel=2)
    return sorted(outcome.folder for outcome in outcomes if outcome.folder)
