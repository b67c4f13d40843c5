"""Follows faces from frame to frame and gives their 478 landmarks, in ONNX Runtime."""

import math

import cv2
import numpy as np

from smilestream.face.detector import detect, views
from smilestream.face.region import Region, transform
from smilestream.face.sighting import Sighting
from smilestream.networks.models import Models
from smilestream.video.frame import Frame

_INPUT = 192
_MIN_SIDE = 24  # pixels: a smaller crop holds no usable face
_KEEP_LOGIT = 0.0  # the mesh's confidence that keeps a track going
_START_LOGIT = 10.0  # and that starts one: clear faces score over 20, clouds and lettering up to 6
_SEARCH_S = 1 / 3  # between looks for further faces
_SEARCH_EMPTY_S = 0.1  # the same, while nobody is in view or somebody has just gone
_JUST_GONE_S = 2.0
_CUT_CHANGE = 8.0  # mean change of a thumbnail's bytes that may be a cut


class OnnxLandmarker:
    """Each face is cropped where it was in the previous frame. The detector only looks for new ones."""

    def __init__(self, models: Models, max_faces: int) -> None:
        self.left_out = False
        self._max_faces = max_faces
        self._detector, self._mesh, self._refiner = models["face_detector"], models["face_mesh"], models["face_refiner"]
        self._regions: list[Region] = []
        self._thumbnail: np.ndarray | None = None
        self._change = 0.0
        self._searched_s = self._lost_s = -math.inf
        self._searches = 0

    def locate(self, frame: Frame) -> list[Sighting]:
        found = _distinct(self._fit(frame, self._regions, _KEEP_LOGIT))
        for view in self._views_due(frame, len(found)):
            new = [f for f in detect(self._detector, frame, view) if not any(f.same_face(s.region) for s in found)]
            # A second fit, from the first one's landmarks, keeps the detector's rough crop from showing as motion.
            rough = self._fit(frame, new, _KEEP_LOGIT)
            found = _distinct(found + self._fit(frame, [sighting.region for sighting in rough], _START_LOGIT))
        if len(found) > self._max_faces:
            self.left_out = True
            followed = [any(s.region.same_face(region) for region in self._regions) for s in found]
            ranks = sorted(range(len(found)), key=lambda i: (not followed[i], -found[i].region.side))
            found = [found[i] for i in ranks[: self._max_faces]]
        self._regions = [sighting.region for sighting in found]
        return found

    def refine(self, sightings: list[Sighting]) -> np.ndarray:
        mesh, patches, placements, to_frame = (
            np.stack(part) for part in zip(*(s.draft for s in sightings), strict=True)
        )
        (points,) = self._refiner(mesh, patches, placements)
        linear = np.zeros((len(points), 3, 3), np.float32)
        linear[:, :2, :2] = to_frame[:, :, :2].transpose(0, 2, 1)
        linear[:, 2, 2] = np.hypot(to_frame[:, 0, 0], to_frame[:, 1, 0])
        points = points @ linear
        points[:, :, :2] += to_frame[:, None, :, 2].astype(np.float32)
        return points

    def _fit(self, frame: Frame, regions: list[Region], min_logit: float) -> list[Sighting]:
        if not regions:
            return []
        matrices = [region.to_frame(_INPUT) for region in regions]
        meshes, presence, patches, placements = self._mesh(np.stack([frame.crop(m, _INPUT) for m in matrices]))
        sightings = []
        for i, to_frame in enumerate(matrices):
            if presence[i, 0] > min_logit:
                region = Region.around(transform(meshes[i, :, :2], to_frame))
                if region.side >= _MIN_SIDE and 0 <= region.x <= frame.size_wh[0] and 0 <= region.y <= frame.size_wh[1]:
                    sightings.append(Sighting(region, (meshes[i], patches[i], placements[i], to_frame)))
        return sightings

    def _views_due(self, frame: Frame, faces: int) -> list[Region]:
        """All views after a cut or a lost face; otherwise they take turns, a few times a second."""
        if lost := faces < len(self._regions):
            self._lost_s = frame.time_s
        if self._is_cut(frame) or lost:
            self._searched_s = frame.time_s
            return views(frame.size_wh)
        settled = faces and frame.time_s - self._lost_s > _JUST_GONE_S
        if frame.time_s - self._searched_s < (_SEARCH_S if settled else _SEARCH_EMPTY_S) - 1e-3:
            return []
        self._searched_s, self._searches = frame.time_s, self._searches + 1
        choices = views(frame.size_wh)
        return [choices[self._searches % len(choices)]]

    def _is_cut(self, frame: Frame) -> bool:
        width, height = frame.size_wh
        thumbnail = frame.crop(np.array([[width / 16, 0, width / 32], [0, height / 16, height / 32]]), 16)
        before, self._thumbnail = self._thumbnail, thumbnail
        if before is None:
            return True
        usual, self._change = self._change, cv2.norm(before, thumbnail, cv2.NORM_L1) / thumbnail.size
        return self._change > max(_CUT_CHANGE, 3 * usual)


def _distinct(sightings: list[Sighting]) -> list[Sighting]:
    """Drops later sightings of a face, as when two crops end up on the front one of two crossing faces."""
    kept: list[Sighting] = []
    for sighting in sightings:
        if not any(sighting.region.same_face(other.region) for other in kept):
            kept.append(sighting)
    return kept
