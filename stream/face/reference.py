"""MediaPipe's own FaceMesh as a landmarker: the reference that the converted networks are checked against."""

import numpy as np

from smilestream.face.region import Region
from smilestream.face.sighting import Sighting
from smilestream.usage.errors import SmilestreamError, needs_extra
from smilestream.video.frame import Frame

_VERSION = "0.10.21"


class MediaPipeLandmarker:
    def __init__(self, max_faces: int) -> None:
        with needs_extra("mediapipe"):
            import mediapipe  # pyright: ignore[reportMissingImports]
        if mediapipe.__version__ != _VERSION:  # later releases have another network, and send usage data
            raise SmilestreamError(f"this needs mediapipe {_VERSION}, not {mediapipe.__version__}")
        self.left_out = False
        self._max_faces = max_faces
        self._mesh = mediapipe.solutions.face_mesh.FaceMesh(max_num_faces=max_faces + 1, refine_landmarks=True)

    def locate(self, frame: Frame) -> list[Sighting]:
        width, height = frame.size_wh
        sightings = []
        for face in self._mesh.process(frame.rgb).multi_face_landmarks or []:
            points = np.array([(p.x * width, p.y * height, p.z * width) for p in face.landmark], np.float32)
            sightings.append(Sighting(Region.around(points[:, :2]), (points,)))
        self.left_out |= len(sightings) > self._max_faces
        return sorted(sightings, key=lambda sighting: -sighting.region.side)[: self._max_faces]

    def refine(self, sightings: list[Sighting]) -> np.ndarray:
        return np.stack([sighting.draft[0] for sighting in sightings])
