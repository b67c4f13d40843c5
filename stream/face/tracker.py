"""Frames in, landmarks and ids out. Analysis and training both get their landmarks here."""

import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from smilestream.face.identity import Identities
from smilestream.face.landmarker import OnnxLandmarker
from smilestream.face.reference import MediaPipeLandmarker
from smilestream.face.region import Region
from smilestream.face.sighting import Landmarker, Sighting
from smilestream.face.topology import POINTS
from smilestream.networks.models import Models
from smilestream.system.threads import ahead
from smilestream.usage.errors import SmilestreamError
from smilestream.usage.settings import Settings
from smilestream.video.frame import Frame

_BATCH_FRAMES = 16
_BATCH_PIXELS = 16_000_000
_REFINE_BATCH = 8  # larger batches fall out of the processor's cache
_PORTRAIT_PX = 112

Located = tuple[Frame, list[Sighting]]


@dataclass(frozen=True)
class Tracked:
    """The faces of one frame, in the order of their ids."""

    frame: Frame
    ids: list[int]
    unbroken: list[bool]
    regions: list[Region]

    def portrait(self, face: int) -> np.ndarray:
        region = self.regions[face]
        return self.frame.crop(replace(region, side=0.85 * region.side).to_frame(_PORTRAIT_PX), _PORTRAIT_PX)


class FaceTracker:
    def __init__(self, settings: Settings, models: Models) -> None:
        self.landmarker: Landmarker = (
            MediaPipeLandmarker(settings.max_faces)
            if settings.landmarker == "mediapipe"
            else OnnxLandmarker(models, settings.max_faces)
        )
        self._identities = Identities()
        self._refine_batch = _REFINE_BATCH if models.device == "cpu" else 256
        self._time_s = -math.inf

    def locate(self, frame: Frame) -> Located:
        """The step that must go frame by frame."""
        if frame.time_s < self._time_s:
            raise SmilestreamError(f"time runs backwards, from {self._time_s:g} to {frame.time_s:g} s")
        self._time_s = frame.time_s
        return frame, self.landmarker.locate(frame)

    def batches(self, frames: Iterable[Frame]) -> Generator[list[Located], None, None]:
        """Locates the faces on a thread of its own, while the caller finishes the batch before."""
        return ahead(self._batches(frames), depth=1)

    def _batches(self, frames: Iterable[Frame]) -> Iterator[list[Located]]:
        batch: list[Located] = []
        try:
            for frame in frames:
                batch.append(self.locate(frame))
                if len(batch) >= min(_BATCH_FRAMES, _BATCH_PIXELS / math.prod(frame.size_wh)):
                    yield batch
                    batch = []
        except Exception:
            yield batch  # the frames before a failure still get their results
            raise
        yield batch

    def finish(self, batch: Sequence[Located]) -> tuple[list[Tracked], np.ndarray]:
        """Each frame's faces, and the landmarks of them all: (faces, 478, 3) in pixels."""
        tracked, sightings = [], []
        for frame, found in batch:
            assigned = self._identities.assign(frame, [sighting.region for sighting in found])
            order = sorted(range(len(found)), key=assigned.__getitem__)
            sightings += [found[i] for i in order]
            ids, unbroken = [assigned[i][0] for i in order], [assigned[i][1] for i in order]
            tracked.append(Tracked(frame, ids, unbroken, [found[i].region for i in order]))
        points = np.empty((len(sightings), POINTS, 3), np.float32)
        for start in range(0, len(sightings), self._refine_batch):
            part = slice(start, start + self._refine_batch)
            points[part] = self.landmarker.refine(sightings[part])
        return tracked, points
