"""Gives each face an id that lasts through grimaces, crossing and short occlusion, but never passes to someone else."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from smilestream.face.align import align
from smilestream.face.appearance import describe_look, unlikeness
from smilestream.face.glance import Glance
from smilestream.face.people import LOOK_EVERY_S, MEMORY_S, YOUNG_S, Census, Stay, provisional_person
from smilestream.face.sighting import Sighting
from smilestream.face.stillness import is_still
from smilestream.face.tracked import FACTS
from smilestream.face.visibility import cover_logit, is_hidden
from smilestream.networks.inference import Network
from smilestream.video.frame import Frame

_REACH = 0.5  # how far from its predicted place a face may be, in crop sides, plus one side a second
# Changes of the glance: one that is worth a closer look, one that is a jump if it is sudden, and one that always is.
_SUSPECT, _JUMP, _ALWAYS_JUMP = 0.04, 0.13, 0.65
# Unlikeness of a face to all that its track has shown. One frame is weak evidence, so a cut ends a track, and only a
# close match resumes one: two tracks can be joined when the recording ends, but one can't be split.
_SURELY_SAME, _STRANGER = 1.4, 1.7
_UNMOVED = 1.0  # to its previous frame: it was not the face that jumped, but something beside it
# Across a longer step a quick grimace looks like a cut, so a track that starts there has no clear look for a while.
_SLOW_STEP_S, _GLIMPSE_S = 0.06, 1.0
_DRIFTED, _DRIFTED_S = 2.0, 1.0  # without any sudden change, as in a dissolve, and for how long
_LOOK_AGAIN_S = 1.0  # once a track is no longer in doubt
_UNCHANGED = 0.015  # a change of the glance that is too small to have covered or uncovered the mouth
_SURELY_A_FACE, _BARELY_A_FACE = 0.85, 0.7  # confidences: a track needs the first once, or the second on average
_UNSETTLED = 0.1  # the change to expect at a track's start, while its crop finds its place


class _Face:
    """A face in one frame, with what its pixels say, each worked out only if it is asked for."""

    def __init__(self, frame: Frame, sighting: Sighting, points: np.ndarray, occlusion: Network) -> None:
        self.frame, self.region, self.points, self._occlusion = frame, sighting.region, points, occlusion
        self.confidence, self.glance = sighting.confidence, Glance.of(frame, sighting.region)

    @cached_property
    def cover(self) -> float:
        return cover_logit(self._occlusion, self.frame, self.region, self.points)

    @cached_property
    def look(self) -> tuple[np.ndarray, float]:
        """Its description, and how much that counts: little if the face is turned away."""
        aligned = align(self.points[None])
        yaw, pitch, _ = aligned.pose_deg[0].tolist()
        look = describe_look(self.frame, self.points, float(aligned.iod_px[0]))
        return look, 1 / (1 + (math.hypot(yaw, pitch) / 30) ** 4)


class _Track:
    def __init__(self, number: int, face: _Face, step_s: float) -> None:
        self.last, self.frame_number = face, -1
        self._clear_from_s = face.frame.time_s + _GLIMPSE_S * (step_s > _SLOW_STEP_S)
        self.stay = Stay(number, face.frame.time_s, face.frame.time_s, face.region, face.region)
        self.hidden: bool | None = None
        self._checked = -math.inf, face.glance  # when its mouth was last looked for
        self.still = False
        self._change, self._velocity = 0.0, (0.0, 0.0)
        self._looked_s, self._strange_since_s = -math.inf, math.inf

    def match(self, face: _Face, follows: bool) -> tuple[float, bool] | None:
        """If the face can be this track's: at what cost, and whether after a cut. `follows` is for the next frame."""
        elapsed, change = face.frame.time_s - self.stay.last_s, face.glance.change(self.last.glance)
        distance = self._distance(face, elapsed)
        if distance > _REACH + elapsed or self.stay.last_s - self._strange_since_s >= _DRIFTED_S:
            return None
        # A grimace or a turn changes a face bit by bit, and a cut all at once. So does a mask, but only one half.
        sudden = change > max(_SUSPECT, 4 * self._change)
        if sudden and is_hidden(face.cover, self.hidden) != self.hidden:
            sudden = not self.last.glance.has_a_half_left_in(face.frame)
        # A slow camera's frames differ more, and so do those of someone who was already moving.
        jumped = sudden and change > max(_JUMP * max(1, elapsed / 0.1), min(8 * self._change, 2 * _JUMP))
        cut = not follows and change > _JUMP
        if sudden or not follows or change > _ALWAYS_JUMP:
            to_last, to_all = unlikeness(
                face.look[0], np.array([self.last.look[0], self.stay.looks / self.stay.weight])
            )
            moved = to_last > _UNMOVED if elapsed <= _SLOW_STEP_S else min(to_last, to_all) > _SURELY_SAME
            if (follows and jumped and moved) or min(to_last, to_all) > (_SURELY_SAME if cut else _STRANGER):
                return None
        return change + 0.3 * distance, cut

    def _distance(self, face: _Face, elapsed: float) -> float:
        """From the predicted place or, if nearer, the last one, in crop sides."""
        dx, dy, side = face.region.x - self.last.region.x, face.region.y - self.last.region.y, face.region.side
        predicted = math.hypot(dx - self._velocity[0] * elapsed, dy - self._velocity[1] * elapsed)
        return min(predicted, math.hypot(dx, dy) + 0.1 * side) / side

    def move(self, face: _Face, frame_number: int, cut: bool) -> None:
        time_s, stay, region = face.frame.time_s, self.stay, face.region
        keep = math.exp(-(elapsed := time_s - stay.last_s) / 0.3)
        if elapsed > 0:
            vx, vy = (region.x - self.last.region.x) / elapsed, (region.y - self.last.region.y) / elapsed
            self._velocity = (keep * self._velocity[0] + (1 - keep) * vx, keep * self._velocity[1] + (1 - keep) * vy)
        self._change = _UNSETTLED if cut else max(face.glance.change(self.last.glance), keep**3 * self._change)
        checked_s, checked = self._checked
        if cut or time_s - checked_s >= LOOK_EVERY_S or face.glance.change(checked) > _UNCHANGED:
            self.hidden, self._checked = is_hidden(face.cover, None if cut else self.hidden), (time_s, face.glance)
        if self.hidden or (stay.frames and frame_number > self.frame_number + 1):
            stay.stillness.disturb(time_s)
        self.last, self.frame_number = face, frame_number
        stay.last_s, stay.last_place, stay.frames = time_s, region, stay.frames + 1
        stay.presence += region.side
        stay.evidence += math.inf if face.confidence > _SURELY_A_FACE else face.confidence - _BARELY_A_FACE

    def study(self, stays: Sequence[Stay]) -> None:
        """A few times a second: adds to what is known of the face's look, and of who it is."""
        face, stay = self.last, self.stay
        young = stay.last_s - stay.first_s < YOUNG_S
        in_doubt = young or not stay.stillness.alive or self._strange_since_s < math.inf
        if stay.last_s - self._looked_s < (LOOK_EVERY_S if in_doubt else _LOOK_AGAIN_S):
            return
        self._looked_s, (look, weight) = stay.last_s, face.look
        weight *= 0.1 if self.hidden else 1
        if weight > 0.5 and stay.weight > 2 and unlikeness(look, stay.looks / stay.weight) > _DRIFTED:
            self._strange_since_s = min(self._strange_since_s, stay.last_s)
        else:
            stay.looks, stay.weight, self._strange_since_s = stay.looks + weight * look, stay.weight + weight, math.inf
        stay.clear |= (weight > 0.5 and stay.last_s >= self._clear_from_s) or (not self.hidden and not young)
        stay.stillness.add(face.frame, face.region)
        self.still = is_still([stay.stillness], alone=not stay.company)
        if young:
            stay.person = provisional_person(stay, stays)


class Identities:
    def __init__(self, occlusion: Network, census: Census) -> None:
        self._occlusion, self._census = occlusion, census
        self._tracks: list[_Track] = []
        self._together: set[int] = set()
        self._time_s = math.inf

    def assign(self, frame: Frame, sightings: Sequence[Sighting], points: np.ndarray) -> tuple[list[int], np.ndarray]:
        """Each face's id and its facts."""
        self._census.frames += 1
        number, stays = self._census.frames, self._census.stays
        step_s, self._time_s = frame.time_s - self._time_s, frame.time_s
        if frame.after_break:
            self._tracks = []
        self._tracks = [
            t for t in self._tracks if frame.time_s - t.stay.last_s <= MEMORY_S or t.frame_number == number - 1
        ]
        faces = [_Face(frame, *parts, self._occlusion) for parts in zip(sightings, points, strict=True)]
        matched = self._match(faces)
        kept = {track for track, _ in matched.values()}  # a new face ends any other track whose place it takes
        for place in sorted(set(range(len(faces))) - set(matched), key=lambda place: faces[place].region.x):
            self._tracks = [t for t in self._tracks if not t.last.region.same_face(faces[place].region) or t in kept]
            self._tracks.append(track := _Track(len(stays), faces[place], step_s))
            stays.append(track.stay)
            matched[place] = track, True
        ids = [matched[place][0].stay.face for place in range(len(faces))]
        if self._together != set(ids):
            self._together = set(ids)
            for face_id in ids:
                stays[face_id].company |= self._together - {face_id}

        rows = np.empty((len(faces), len(FACTS)), np.float32)
        for place, (track, cut) in matched.items():
            repeated = not cut and track.last.glance.is_repeated_in(frame)
            track.move(faces[place], number, cut)
            track.study(stays)
            facts = {"cut": cut, "repeated": repeated, "confidence": faces[place].confidence}
            facts |= {"mouth_visible": not track.hidden, "person": track.stay.person, "still": track.still}
            rows[place] = [facts[name] for name in FACTS]
        return ids, rows

    def _match(self, faces: Sequence[_Face]) -> dict[int, tuple[_Track, bool]]:
        """Tracks of the previous frame come first, so that a lost one never takes a face from them."""
        matched: dict[int, tuple[_Track, bool]] = {}
        for follows in (True, False):
            tracks = [track for track in self._tracks if (track.frame_number == self._census.frames - 1) == follows]
            pairs = [
                (*found, place, i)
                for place, face in enumerate(faces)
                for i, track in enumerate(tracks)
                if place not in matched and (found := track.match(face, follows))
            ]
            taken = set()
            for _, cut, place, i in sorted(pairs):
                if place not in matched and i not in taken:
                    matched[place] = tracks[i], cut
                    taken.add(i)
        return matched
