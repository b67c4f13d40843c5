"""`landmarks.npy`, written a frame at a time."""

from pathlib import Path
from typing import Self

import numpy as np

from smilestream.face.topology import POINTS
from smilestream.smile.results import FrameResult

_NO_FACE = np.full((1, POINTS, 3), np.nan, "<f4")


class LandmarkFile:
    def __init__(self, path: Path) -> None:
        self._file, self._rows = path.open("wb"), 0
        self._write_header()

    def write(self, result: FrameResult) -> None:
        points = result.faces.points if len(result.faces) else _NO_FACE
        self._file.write(points.astype("<f4", copy=False).tobytes())
        self._rows += len(points)

    def _write_header(self) -> None:
        # NumPy pads the header so that its length stays the same as the first axis grows.
        np.lib.format.write_array_header_1_0(
            self._file, {"descr": "<f4", "fortran_order": False, "shape": (self._rows, POINTS, 3)}
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._file:
            self._file.seek(0)
            self._write_header()
