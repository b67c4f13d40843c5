"""The half that needs pixels: frames in; landmarks, ids and facts out. Training gets its landmarks here too."""

import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing

import numpy as np

from smilestream.face.identity import Identities
from smilestream.face.landmarker import OnnxLandmarker
from smilestream.face.people import Census
from smilestream.face.reference import MediaPipeLandmarker
from smilestream.face.sighting import Landmarker, Sighting
from smilestream.face.topology import POINTS
from smilestream.face.tracked import Tracked
from smilestream.networks.models import Models
from smilestream.system.threads import ahead
from smilestream.usage.errors import SmilestreamError
from smilestream.usage.settings import Settings
from smilestream.video.frame import DecodedFrame, Frame

_BATCH_FRAMES = 16
_BATCH_PIXELS = 16_000_000
_REFINE_BATCH = 8  # larger batches fall out of the processor's cache
_LONG_STEPS, _LONG_STEP_S = 4, 8.0  # a source that starts so is in milliseconds, at up to 120 frames a second

Located = tuple[Frame, list[Sighting]]


class FaceTracker:
    def __init__(self, settings: Settings, models: Models, census: Census | None = None) -> None:
        self.census, self.device = census or Census(settings.people), models.device
        self.landmarker: Landmarker = (
            MediaPipeLandmarker(settings.max_faces)
            if settings.landmarker == "mediapipe"
            else OnnxLandmarker(models, settings.max_faces)
        )
        self._identities = Identities(models["face_occlusion"], self.census)
        self._refine_batch = _REFINE_BATCH if models.device == "cpu" else 256
        self._time_s, self._long_steps = -math.inf, 0.0

    def track(self, frame: Frame) -> Tracked:
        """The next frame's faces, at once."""
        return self.finish([self.locate(frame)])[0]

    def batches(self, frames: Iterable[Frame]) -> Generator[list[Tracked]]:
        """The same as `track`, faster: faces are located on a thread of its own, a batch ahead of the caller."""
        with closing(ahead(self._batches(frames), depth=1)) as located:
            yield from map(self.finish, located)

    def locate(self, frame: Frame) -> Located:
        """The step that must go frame by frame."""
        self._check_time(frame)
        return frame, self.landmarker.locate(frame)

    def _check_time(self, frame: Frame) -> None:
        step_s = frame.time_s - self._time_s
        if step_s < 0:
            raise SmilestreamError(f"time runs backwards, from {self._time_s:g} to {frame.time_s:g} s")
        self._long_steps += 1 if step_s >= _LONG_STEP_S and not isinstance(frame, DecodedFrame) else -math.inf
        if self._long_steps > _LONG_STEPS:
            raise SmilestreamError(f"frames come {step_s:g} apart, which looks like milliseconds: time_s is in seconds")
        self._time_s = frame.time_s

    def _batches(self, frames: Iterable[Frame]) -> Iterator[list[Located]]:
        batch: list[Located] = []
        try:
            for frame in frames:
                batch.append(self.locate(frame))
                if len(batch) >= batch_size(frame.size_wh):
                    yield batch
                    batch = []
        except Exception:
            yield batch  # the frames before a failure still get their results
            raise
        yield batch

    def finish(self, batch: Sequence[Located]) -> list[Tracked]:
        sightings = [sighting for _, found in batch for sighting in found]
        points = np.empty((len(sightings), POINTS, 3), np.float32)
        for start in range(0, len(sightings), self._refine_batch):
            part = slice(start, start + self._refine_batch)
            points[part] = self.landmarker.refine(sightings[part])
        tracked, end = [], 0
        for frame, found in batch:
            own = slice(end, end := end + len(found))
            index = self.census.frames if frame.index is None else frame.index
            ids, facts = self._identities.assign(frame, found, points[own])
            tracked.append(Tracked(frame, index, ids, points[own], facts).in_order())
        self.census.left_out = self.landmarker.left_out
        return tracked


def batch_size(frame_wh: tuple[int, int]) -> int:
    return min(_BATCH_FRAMES, math.ceil(_BATCH_PIXELS / math.prod(frame_wh)))
