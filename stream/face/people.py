"""Says which tracks are one person. In doubt it splits: a user can join two people, but never take one apart."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from smilestream.face.appearance import unlikeness
from smilestream.face.region import Region
from smilestream.face.stillness import Stillness, is_still
from smilestream.usage.limits import MAX_FACES

MEMORY_S = 2.0  # how long a lost face keeps its id
# Unlikeness up to which tracks are joined: surely, by default, and when there are known to be fewer people.
_SURE, _SAME, _POSSIBLE = 1.3, 1.6, 1.9
_IN_PLACE = 2.6  # the same for a track without a clear look, beside one that has it
_LIMITS = (1.15, _SURE, 1.45, _SAME, _SAME, 1.75, _POSSIBLE)  # the closest are joined first
_MIN_FRAMES = 3
YOUNG_S, LOOK_EVERY_S = 3.0, 0.25  # for how long a track is in doubt, and how often it is looked at until then
_RECENT_STAYS = 200  # that a provisional person is looked for in


@dataclass(frozen=True)
class Role:
    """What a streamed id turned out to be. None is unknown, as in results of format 1."""

    face: int
    person: int | None
    still: bool | None


Cast = dict[int, Role]  # by streamed id. Ghosts and passers-by have no role


@dataclass(eq=False)
class Stay:
    """What is kept of a track until its recording ends."""

    face: int
    first_s: float
    last_s: float
    first_place: Region
    last_place: Region
    frames: int = 0
    presence: float = 0.0  # its size, summed over its frames
    evidence: float = 0.0  # that it is a face at all: lettering and clouds end below 0
    company: set[int] = field(default_factory=set)  # the ids seen at the same time
    looks: np.ndarray = field(default_factory=lambda: np.zeros(()))  # a weighted sum
    weight: float = 0.0
    clear: bool = False  # whether its mouth was ever free while it was seen from the front, or for long
    stillness: Stillness = field(default_factory=Stillness)
    person: int = -1  # provisional

    def resumes(self, earlier: Stay) -> bool:
        """Whether it begins soon after the other has ended, and about where that one was heading."""
        pause_s = self.first_s - earlier.last_s
        return 0 <= pause_s <= MEMORY_S and self.first_place.distance(earlier.last_place) < 1 + pause_s

    def followed_by(self, later: Stay) -> Stay:
        """The whole of a track that was followed in two pieces."""
        return replace(
            later,
            first_s=self.first_s,
            first_place=self.first_place,
            frames=self.frames + later.frames,
            presence=self.presence + later.presence,
            evidence=self.evidence + later.evidence,
            company=self.company | later.company,
            looks=self.looks + later.looks,
            weight=self.weight + later.weight,
            clear=self.clear or later.clear,
            stillness=self.stillness.followed_by(later.stillness),
        )


@dataclass
class Census:
    """All the tracks of a recording so far. `expected` is how many people there are, if that is known."""

    expected: int | None
    stays: list[Stay] = field(default_factory=list)  # by id
    frames: int = 0
    left_out: bool = False  # whether a face was ever ignored for lack of room

    def __post_init__(self) -> None:
        self._settled: tuple[int, Cast, int] = 0, {}, 0

    def cast(self) -> tuple[Cast, int]:
        """Who was there, and how many were left out as passers-by."""
        if self._settled[0] != self.frames:
            self._settled = self.frames, *settle(self.stays, self.frames, self.expected)
        return self._settled[1:]


class _Person:
    def __init__(self, stays: Iterable[Stay]) -> None:
        self.stays = list(stays)
        self.faces = {stay.face for stay in self.stays}
        self.company = set[int]().union(*(stay.company for stay in self.stays))
        self.presence = sum(stay.presence for stay in self.stays)
        self.look = np.asarray(sum(stay.looks for stay in self.stays)) / sum(stay.weight for stay in self.stays)

    def nearest(self, others: Sequence[_Person], limit: float) -> int | None:
        """Which of the others is the same, if any. Nobody is in two places at once."""
        distances = unlikeness(self.look, np.array([other.look for other in others]).reshape(-1, len(self.look)))
        close = (i for i in distances.argsort().tolist() if distances[i] < limit)
        return next((i for i in close if self.company.isdisjoint(others[i].faces)), None)


def provisional_person(stay: Stay, earlier: Sequence[Stay]) -> int:
    """The number of the person whom a track resembles so far, or whose place it has, or else the next free one."""
    known = [
        other
        for other in earlier[-_RECENT_STAYS:]
        if other is not stay and (other.frames >= _MIN_FRAMES or other.face in stay.company)
    ]
    numbers = sorted({other.person for other in known} - {-1})
    in_place = [] if stay.clear else sorted({other.person for other in known if stay.resumes(other)} - {-1})
    for among, limit in ((numbers, _SAME), (in_place, _IN_PLACE)):
        people = [_Person(other for other in known if other.person == number) for number in among]
        if (same := _Person([stay]).nearest(people, limit)) is not None:
            return among[same]
    return min(set(range(len(numbers) + 1)) - set(numbers))


def settle(stays: Sequence[Stay], frames: int, expected: int | None) -> tuple[Cast, int]:
    """The cast of a recording of `frames` frames, and how many people were left out as more than `expected`."""
    people = _by_place(
        [stay for stay in stays if stay.frames >= min(_MIN_FRAMES, frames / 2) and not stay.evidence < 0]
    )
    for limit in _LIMITS:
        if expected or limit <= _SAME:
            people = _joined(people, limit, expected if expected and limit > _SURE else 0)
    everybody = {face for person in people for face in person.faces}
    still = {person for person in people if _is_still(person, everybody)}
    people.sort(key=lambda person: (person in still, -person.presence))
    left_out = [person for person in people[expected:] if person not in still] if expected else []
    people = sorted(people[:expected], key=lambda person: min(person.faces))

    starts = {face: start for person in people for face, start in _faces(person.stays).items()}
    numbers = {start: number for number, start in enumerate(sorted(set(starts.values())))}
    cast = {
        face: Role(numbers[starts[face]], number, person in still)
        for number, person in enumerate(people)
        for face in person.faces
    }
    return cast, len(left_out)


def _by_place(stays: Sequence[Stay]) -> list[_Person]:
    """A face that was only seen covered, or briefly and turned away, has no look to go by. It is whose place it has."""
    people = {stay: _Person([stay]) for stay in stays}
    for number, stay in enumerate(stays):
        if stay.clear:
            continue
        around = stays[max(0, number - MAX_FACES) : number + MAX_FACES]
        near = [people[other] for other in around if other.clear and (stay.resumes(other) or other.resumes(stay))]
        if (same := people[stay].nearest(near, _IN_PLACE)) is not None:
            joined = _Person(near[same].stays + people[stay].stays)
            people |= dict.fromkeys(joined.stays, joined)
    return list(dict.fromkeys(people.values()))


def _is_still(person: _Person, everybody: set[int]) -> bool:
    return is_still([stay.stillness for stay in person.stays], alone=person.company.isdisjoint(everybody))


def _joined(people: list[_Person], limit: float, fewest: int) -> list[_Person]:
    """One pass in which each joins the nearest of those who were seen more."""
    kept: list[_Person] = []
    count = len(people)
    for person in sorted(people, key=lambda person: -person.presence):
        if count > fewest and (same := person.nearest(kept, limit)) is not None:
            kept[same], count = _Person(kept[same].stays + person.stays), count - 1
        else:
            kept.append(person)
    return kept


def _faces(stays: Iterable[Stay]) -> dict[int, int]:
    """For each track of one person, the first of its face: one that resumes at once, and in place, is the same face."""
    starts: dict[int, int] = {}
    before = None
    for stay in sorted(stays, key=lambda stay: stay.first_s):
        if before and stay.resumes(before):
            starts[stay.face] = starts[before.face]
        else:
            starts[stay.face] = stay.face
        before = stay
    return starts
