"""`report.html`: an overview and a timeline of each person, and a card for each smile."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import escape

from smilestream.face.people import Cast
from smilestream.output import pages
from smilestream.output.cast import settled_smiles
from smilestream.output.overlay import headline
from smilestream.output.tables import Presence
from smilestream.smile.results import CAVEAT, FrameResult, Smile, Verdict
from smilestream.system.files import atomic

REPORT = "report.html"
_BIN_S, _BINS = 0.2, (1000, 50_000)  # of a timeline: fine enough to zoom into, within these counts
_BRIEF = 0.05  # of the time of the one seen longest


def own_picture(smile: Smile) -> str | None:
    """The picture that a smile came with, as a URL that holds it."""
    return None if smile.picture is None else pages.data_url(pages.jpeg(smile.picture), "image/jpeg")


def retitle(folder: Path, old: str, new: str) -> None:
    """For a recording that has been renamed."""
    if old != new and (folder / REPORT).is_file():
        was, now = (f">{escape(name)}</".encode(errors="replace") for name in (old, new))
        with atomic(folder / REPORT) as temporary:
            temporary.write_bytes((folder / REPORT).read_bytes().replace(was, now, 2))


def _name(person: int | None, number: int) -> str:
    return f"{'Face' if person is None else 'Person'} {number}"


@dataclass(frozen=True)
class Card:
    """A smile as it is shown."""

    smile: Smile
    title: str
    detail: str
    picture: str | None
    id: str = ""

    @staticmethod
    def of(smile: Smile, picture: str | None) -> Card:
        title, detail = headline(Verdict(smile.p_spontaneous, smile.verdict, smile.no_verdict_reason, final=True))
        return Card(replace(smile, picture=None), title, detail, picture)

    @property
    def kind(self) -> str:
        return self.smile.verdict or "none"

    @property
    def who(self) -> int:
        return self.smile.face if self.smile.person is None else self.smile.person

    @property
    def whose(self) -> str:
        return _name(self.smile.person, self.who)

    @property
    def top_emotions(self) -> list[tuple[str, float]]:
        return sorted(self.smile.emotions.items(), key=lambda item: -item[1])[:3]


class Report:
    def __init__(self, picture_of: Callable[[Smile], str | None] | None) -> None:
        self._cards: list[Card] = []
        self._picture_of = picture_of
        self._curves: dict[int, array] = defaultdict(lambda: array("f"))  # time, strength, joined, time, ...
        self.start_s, self.end_s = math.inf, 0.0

    def write(self, result: FrameResult) -> None:
        self.start_s, self.end_s, faces = min(self.start_s, result.time_s), result.time_s, result.faces
        for face, strength, joined in zip(faces.ids, faces.smile.tolist(), faces.joined, strict=True):
            if not math.isnan(strength):
                self._curves[face].extend((result.time_s, strength, joined))
        self.add(result.smiles)

    def add(self, smiles: Iterable[Smile]) -> None:
        self._cards += [Card.of(smile, self._picture_of(smile) if self._picture_of else None) for smile in smiles]

    def values(self, presences: list[Presence], cast: Cast) -> dict[str, Any]:
        """What the templates show: everybody's timeline and cards."""
        span_s = max(self.end_s - self.start_s, 1e-3)
        bins = int(np.clip(span_s / _BIN_S, *_BINS))
        who = {seen.face: seen.who for seen in presences}
        seen_as, curves, cards = defaultdict(list), defaultdict(list), defaultdict(list)
        for seen in presences:
            seen_as[seen.who].append(seen)
        for streamed, role in sorted(cast.items()):
            curves[who[role.face]].append(self._curves[streamed])
        numbers: Counter[int] = Counter()
        for card in sorted(self._cards, key=lambda card: card.smile.onset_s):
            for smile in settled_smiles([card.smile], cast):
                numbers[smile.face] += 1
                cards[who[smile.face]].append(
                    replace(card, smile=smile, id=f"smile-{smile.face}-{numbers[smile.face]}")
                )
        tracked_s = {number: sum(seen.tracked_s for seen in own) for number, own in seen_as.items()}
        people: list[dict[str, Any]] = [
            {
                "number": number,
                "name": _name(own[0].person, number),
                "still": own[0].still,
                "brief": tracked_s[number] < _BRIEF * max(tracked_s.values()),
                "tracked_s": tracked_s[number],
                "visible_s": sum(seen.mouth_visible_s for seen in own),
                "bins": bins,
                "path": self._path(np.concatenate(curves[number]), span_s / bins),
                "cards": cards[number],
            }
            for number, own in sorted(seen_as.items())
        ]
        return {
            "people": sorted(people, key=lambda person: (bool(person["still"]), person["brief"])),
            "cards": sorted(chain(*cards.values()), key=lambda card: (card.smile.onset_s, card.smile.face)),
            "start_s": self.start_s,
            "span_s": span_s,
            "caveat": CAVEAT,
        }

    def _path(self, curve: np.ndarray, bin_s: float) -> str:
        """An SVG path of the highest strength in each bin, broken where the mouth is away or hidden."""
        if not len(curve):
            return ""
        time_s, strength, joined = curve.reshape(-1, 3).T
        bins, starts = np.unique(((time_s - self.start_s) / bin_s).round().astype(int), return_index=True)
        heights = (100 - 100 * np.maximum.reduceat(strength, starts)).round().astype(int)
        jumps = joined[starts] == 0
        return "".join(
            f"{'M' if jump else 'L'}{x} {y}" + "h0" * jump
            for x, y, jump in zip(bins, heights, jumps.tolist(), strict=True)
        )
