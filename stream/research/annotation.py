"""What ELAN's and BORIS's files have in common: a video, and tiers of labelled intervals in a player's time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from smilestream.output.recorder import OVERLAY
from smilestream.research.results import Entry, Result

NO_VERDICT = "no verdict"
Mark = tuple[int, int, str]  # start and end in milliseconds, and the label


@dataclass(frozen=True)
class Annotation:
    name: str
    media: str
    tiers: dict[str, list[Mark]]


@dataclass(frozen=True)
class Player:
    """The file that a coder watches, in which the result's time t is at `offset_s + slowdown * t`."""

    media: Path
    offset_s: float
    slowdown: float

    @staticmethod
    def of(result: Result) -> Player:
        """A camera has left only its overlay."""
        source = result.summary.input
        if source.path is None:
            return Player(result.folder.absolute() / OVERLAY, 0.0, 1.0)
        return Player(Path(source.path), source.offset_s or 0.0, source.slowdown or 1.0)

    def ms(self, time_s: float) -> int:
        return round(1000 * (self.offset_s + self.slowdown * time_s))

    def time_s(self, ms: int) -> float:
        return (ms / 1000 - self.offset_s) / self.slowdown

    def marks(self, smiles: Sequence[Entry], people: Iterable[int]) -> dict[int, list[Mark]]:
        return {person: self._apart(smile for smile in smiles if smile.person == person) for person in people}

    def _apart(self, smiles: Iterable[Entry]) -> list[Mark]:
        """One person's smiles. Neither program lets two touch, or one have no length."""
        marks: list[Mark] = []
        for smile in sorted(smiles, key=lambda smile: smile.onset_s):
            start = max(self.ms(smile.onset_s), marks[-1][0] + 2 if marks else 0)
            if marks:
                marks[-1] = marks[-1][0], min(marks[-1][1], start - 1), marks[-1][2]
            marks.append((start, max(self.ms(smile.offset_s), start + 1), smile.verdict or NO_VERDICT))
        return marks
