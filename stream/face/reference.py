"""MediaPipe's own FaceMesh as a landmarker: the reference that the converted networks are checked against.

It needs Python 3.12 or older, so it runs in a process of its own. Later releases of MediaPipe have another network,
and send usage data.
"""

import os
import pickle
import weakref
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

import numpy as np

from smilestream.face.region import Region
from smilestream.face.sighting import Sighting
from smilestream.usage.errors import SmilestreamError
from smilestream.video.frame import Frame

_VERSION, _VARIABLE = "0.10.21", "SMILESTREAM_MEDIAPIPE_PYTHON"
_NEEDS = f"this landmarker needs {_VARIABLE} to name a Python that has mediapipe {_VERSION}"


class MediaPipeLandmarker:
    def __init__(self, max_faces: int) -> None:
        self.left_out, self._max_faces = False, max_faces
        script = ["-P", str(Path(__file__).with_name("facemesh.py")), str(max_faces + 1)]
        try:
            self._mesh: Any = Popen([os.environ[_VARIABLE], *script], stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
            weakref.finalize(self, self._mesh.communicate)
            version = self._answer()
        except (KeyError, OSError, EOFError, pickle.UnpicklingError) as error:
            raise SmilestreamError(_NEEDS) from error
        if version != _VERSION:
            raise SmilestreamError(f"{_NEEDS}, not {version}")

    def locate(self, frame: Frame) -> list[Sighting]:
        try:
            pickle.dump((frame.rgb.shape, frame.rgb.tobytes()), self._mesh.stdin)
            self._mesh.stdin.flush()
            found = self._answer()
        except (OSError, EOFError) as error:
            raise SmilestreamError("MediaPipe's process has ended") from error
        width, height = frame.size_wh
        faces = [np.multiply(face, (width, height, width)).astype(np.float32) for face in found]
        sightings = [Sighting(Region.around(points[:, :2]), (points,)) for points in faces]
        self.left_out |= len(sightings) > self._max_faces
        return sorted(sightings, key=lambda sighting: -sighting.region.side)[: self._max_faces]

    def _answer(self) -> Any:
        return pickle.load(self._mesh.stdout)

    def refine(self, sightings: list[Sighting]) -> np.ndarray:
        return np.stack([sighting.draft[0] for sighting in sightings])
