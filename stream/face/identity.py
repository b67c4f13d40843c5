"""Gives each face an id that lasts through crossing and short occlusion, but not across a cut to someone else."""

import itertools
import math
from collections import deque
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from smilestream.face.region import Region
from smilestream.video.frame import Frame

_MEMORY_S = 2.0  # how long a lost face keeps its id
_KEEPSAKE_S = 0.3  # spacing of the older looks that a track remembers
_REACH = 0.5  # how far from its predicted place a face may be, in crop sides, plus one side a second
# Unlikeness is about 0.002 between a face's consecutive frames, and typically 0.35 between two people.
_SAME_LOOK = 0.13
_SAME_HALF = 0.06
_SIMILAR_LOOK = 0.35
_STRANGER = 0.65
_REPEATED = 0.15  # mean change of a crop's bytes. Coding a picture again gives under 0.1, and a camera over 0.3
_HALVES = np.s_[:8], np.s_[8:], np.s_[:, :8], np.s_[:, 8:]


@dataclass(frozen=True)
class Look:
    """A tiny picture of a face, to tell it from its neighbours."""

    pattern: np.ndarray
    colour: tuple[float, ...]
    to_frame: np.ndarray
    crop: np.ndarray

    @staticmethod
    def of(frame: Frame, region: Region) -> "Look":
        to_frame = replace(region, side=0.6 * region.side).to_frame(32)
        crop = frame.crop(to_frame, 32)
        small = cv2.resize(crop, (16, 16), interpolation=cv2.INTER_AREA)
        grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
        mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(grey))
        return Look((grey.ravel() - mean) / (16 * deviation + 1e-6), tuple(cv2.mean(small)[:3]), to_frame, crop)

    def is_repeated_in(self, frame: Frame) -> bool:
        return cv2.norm(self.crop, frame.crop(self.to_frame, 32), cv2.NORM_L1) < _REPEATED * self.crop.size

    def unlikeness(self, other: "Look") -> float:
        return 1 - float(self.pattern @ other.pattern) + math.dist(self.colour, other.colour) / 1000

    def shares_a_half(self, other: "Look") -> bool:
        """Whether one side has stayed the same, as it does when something moves in front of the other."""
        a, b = (look.pattern.reshape(16, 16).astype(np.float32) for look in (self, other))
        return any(cv2.matchTemplate(a[half], b[half], cv2.TM_CCOEFF_NORMED)[0, 0] > 1 - _SAME_HALF for half in _HALVES)


@dataclass
class _Track:
    id: int
    region: Region
    time_s: float
    frame_number: int
    look: Look
    change: float = 0.0
    velocity: tuple[float, float] = (0.0, 0.0)
    keepsakes: deque[tuple[float, Look]] = field(default_factory=lambda: deque(maxlen=5))

    def distance(self, region: Region, time_s: float) -> float:
        """From the predicted place or, if nearer, the last one, in crop sides."""
        dx, dy, elapsed = region.x - self.region.x, region.y - self.region.y, time_s - self.time_s
        predicted = math.hypot(dx - self.velocity[0] * elapsed, dy - self.velocity[1] * elapsed)
        return min(predicted, math.hypot(dx, dy) + 0.1 * region.side) / region.side

    def move(self, region: Region, look: Look, time_s: float, frame_number: int) -> None:
        if (elapsed := time_s - self.time_s) > 0:
            keep = math.exp(-elapsed / 0.3)
            vx, vy = (region.x - self.region.x) / elapsed, (region.y - self.region.y) / elapsed
            self.velocity = (keep * self.velocity[0] + (1 - keep) * vx, keep * self.velocity[1] + (1 - keep) * vy)
        if not self.keepsakes or time_s - self.keepsakes[-1][0] >= _KEEPSAKE_S:
            self.keepsakes.append((time_s, self.look))
        self.change = look.unlikeness(self.look)
        self.region, self.look, self.time_s, self.frame_number = region, look, time_s, frame_number


class Identities:
    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._ids = itertools.count()
        self._frame_number = 0

    def assign(self, frame: Frame, regions: list[Region]) -> list[tuple[int, bool, bool]]:
        """For each region its id, and the facts `cut` and `repeated`."""
        self._frame_number += 1
        self._tracks = [t for t in self._tracks if frame.time_s - t.time_s <= _MEMORY_S or self._just_seen(t)]
        looks = [Look.of(frame, region) for region in regions]
        pairs = [
            (cost, face, track.id, track)
            for face, (region, look) in enumerate(zip(regions, looks, strict=True))
            for track in self._tracks
            if (cost := self._cost(track, region, look, frame.time_s)) is not None
        ]
        assigned: dict[int, tuple[int, bool, bool]] = {}
        for _, face, _, track in sorted(pairs):
            if face not in assigned and track.frame_number < self._frame_number:
                unbroken = self._just_seen(track) or looks[face].unlikeness(track.look) < _SAME_LOOK
                assigned[face] = (track.id, not unbroken, track.look.is_repeated_in(frame))
                track.move(regions[face], looks[face], frame.time_s, self._frame_number)
        for face in sorted(set(range(len(regions))) - set(assigned), key=lambda i: regions[i].x):
            track = _Track(next(self._ids), regions[face], frame.time_s, self._frame_number, looks[face])
            self._tracks.append(track)
            assigned[face] = (track.id, False, False)
        return [assigned[face] for face in range(len(regions))]

    def _just_seen(self, track: _Track) -> bool:
        return track.frame_number == self._frame_number - 1

    def _cost(self, track: _Track, region: Region, look: Look, time_s: float) -> float | None:
        elapsed = time_s - track.time_s
        distance = track.distance(region, time_s)
        if distance > _REACH + elapsed:
            return None
        unlikeness = look.unlikeness(track.look)
        if self._just_seen(track):
            # A hand or another face changes the look bit by bit; a cut changes all of it in one frame.
            sudden = unlikeness > max(_SAME_LOOK, 4 * track.change)
            sudden &= elapsed < 0.15 or unlikeness > _SIMILAR_LOOK  # a slow camera's frames differ more
            same = unlikeness < _STRANGER and (not sudden or look.shares_a_half(track.look))
        else:
            unlikeness = min([unlikeness, *(look.unlikeness(old) for _, old in track.keepsakes)])
            same = unlikeness < _SIMILAR_LOOK
        return unlikeness + 0.3 * distance if same else None
