"""Follows faces from frame to frame and gives their 478 landmarks, in ONNX Runtime."""

import math
from dataclasses import replace

import numpy as np

from smilestream.face.detector import detect
from smilestream.face.region import QUARTER, Region, transform
from smilestream.face.search import Search, turned
from smilestream.face.sighting import Sighting
from smilestream.networks.models import Models
from smilestream.video.frame import Frame

_INPUT = 192
_MIN_SIDE = 24  # pixels: a smaller crop holds no usable face
_KEEP = 0.5  # the confidence that keeps a track going
_START = 0.777  # and that starts one: clouds and lettering reach 0.7
_SURE, _CLEARLY_SURER = 0.94, 0.03
_JUMP = 0.15  # a crop's shift and growth from one frame to the next, in sides


class OnnxLandmarker:
    """Each face is cropped where it was in the previous frame. The detector only looks for new ones."""

    def __init__(self, models: Models, max_faces: int) -> None:
        self.left_out = False
        self._max_faces = max_faces
        self._detector, self._mesh, self._refiner = models["face_detector"], models["face_mesh"], models["face_refiner"]
        self._regions: list[Region] = []
        self._search = Search()

    def locate(self, frame: Frame) -> list[Sighting]:
        found = _distinct(sorted(self._follow(frame), key=lambda sighting: -sighting.confidence))
        for view in self._search.views(frame, found, lost=len(found) < len(self._regions)):
            found[:] = _distinct(found + [self._right_way_up(frame, s) for s in self._new_faces(frame, view, found)])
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

    def fit(self, frame: Frame, regions: list[Region]) -> list[Sighting]:
        """The faces that the mesh finds in these crops."""
        if not regions:
            return []
        matrices = [region.to_frame(_INPUT) for region in regions]
        meshes, presence, patches, placements = self._mesh(np.stack([frame.crop(m, _INPUT) for m in matrices]))
        sightings = []
        for i, to_frame in enumerate(matrices):
            if (confidence := _confidence(presence[i, 0])) > _KEEP:
                region = Region.around(transform(meshes[i, :, :2], to_frame))
                if region.side >= _MIN_SIDE and 0 <= region.x <= frame.size_wh[0] and 0 <= region.y <= frame.size_wh[1]:
                    sightings.append(Sighting(region, (meshes[i], patches[i], placements[i], to_frame), confidence))
        return sightings

    def _follow(self, frame: Frame) -> list[Sighting]:
        """A face that has jumped, as at a cut, is fitted again, so that its old crop doesn't show as an expression."""
        steady, jumped = list[Sighting](), list[Sighting]()
        for sighting in self.fit(frame, self._regions):
            new = sighting.region
            near = any(new.distance(old) + abs(new.side / old.side - 1) < _JUMP for old in self._regions)
            (steady if near else jumped).append(sighting)
        return steady + self.fit(frame, [sighting.region for sighting in jumped])

    def _new_faces(self, frame: Frame, view: Region, known: list[Sighting]) -> list[Sighting]:
        new = [f for f in detect(self._detector, frame, view) if not any(f.same_face(s.region) for s in known)]
        # A second fit, from the first one's landmarks, keeps the detector's rough crop from showing as motion.
        return [s for s in self.fit(frame, [rough.region for rough in self.fit(frame, new)]) if s.confidence > _START]

    def _right_way_up(self, frame: Frame, sighting: Sighting) -> Sighting:
        """The mesh also fits a face that is upside down, only less surely than the right way up."""
        if sighting.confidence > _SURE:
            return sighting
        around = replace(sighting.region, side=2.5 * sighting.region.side, roll_rad=sighting.region.quarters * QUARTER)
        rivals = [
            rival
            for view in turned([around])
            for rival in self._new_faces(frame, view, [])
            if rival.region.same_face(sighting.region) and rival.confidence > sighting.confidence + _CLEARLY_SURER
        ]
        return max(rivals, key=lambda rival: rival.confidence, default=sighting)


def _confidence(logit: float) -> float:
    """Flatter than the network's own probability, which is 1.000 for nearly every face."""
    return 1 / (1 + math.exp(-logit / 8))


def _distinct(sightings: list[Sighting]) -> list[Sighting]:
    """Drops later sightings of a face, as when two crops end up on the front one of two crossing faces."""
    kept: list[Sighting] = []
    for sighting in sightings:
        if not any(sighting.region.same_face(other.region) for other in kept):
            kept.append(sighting)
    return kept
