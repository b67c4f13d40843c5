"""`report.html`: a timeline for each face and a card for each smile."""

import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from smilestream.output import pages
from smilestream.output.overlay import headline
from smilestream.output.tables import Presence
from smilestream.smile.results import CAVEAT, FrameResult, Smile, Verdict

REPORT = "report.html"
_BINS = 1000  # across a timeline, however long the video
_TICK_STEPS_S = (0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200)


def own_picture(smile: Smile) -> str | None:
    """The picture that a smile came with, as a URL that holds it."""
    return None if smile.picture is None else pages.data_url(pages.jpeg(smile.picture), "image/jpeg")


@dataclass(frozen=True)
class Card:
    """A smile as it is shown."""

    smile: Smile
    title: str
    detail: str
    picture: str | None

    @staticmethod
    def of(smile: Smile, picture: str | None) -> "Card":
        title, detail = headline(Verdict(smile.p_spontaneous, smile.verdict, smile.no_verdict_reason))
        return Card(replace(smile, picture=None), title, detail, picture)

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
            self._curves[face].extend((result.time_s, strength, joined))
        self.add(result.smiles)

    def add(self, smiles: Iterable[Smile]) -> None:
        self._cards += [Card.of(smile, self._picture_of(smile) if self._picture_of else None) for smile in smiles]

    def values(self, presences: list[Presence]) -> dict[str, Any]:
        """What the templates show."""
        span_s = max(self.end_s - self.start_s, 1e-3)
        cards = defaultdict(list)
        for card in sorted(self._cards, key=lambda card: card.smile.onset_s):
            cards[card.smile.face].append(card)
        step_s = next(step for step in _TICK_STEPS_S if span_s / step <= 6)
        ticks = np.arange(math.ceil(self.start_s / step_s) * step_s, self.end_s - span_s / 12, step_s).tolist()
        faces = [
            {"id": p.face, "tracked_s": p.tracked_s, "path": self._path(p.face, span_s), "cards": cards[p.face]}
            for p in sorted(presences, key=lambda presence: -presence.tracked_s)
        ]
        return {"faces": faces, "start_s": self.start_s, "span_s": span_s, "ticks": ticks, "caveat": CAVEAT}

    def _path(self, face: int, span_s: float) -> str:
        """An SVG path of the highest strength in each bin, broken where the face is away."""
        time_s, strength, joined = np.array(self._curves[face]).reshape(-1, 3).T
        bins, starts = np.unique(((time_s - self.start_s) / span_s * _BINS).round().astype(int), return_index=True)
        heights = (100 - 100 * np.maximum.reduceat(strength, starts)).round().astype(int)
        jumps = joined[starts] == 0
        return "".join(
            f"{'M' if jump else 'L'}{x} {y}" + "h0" * jump
            for x, y, jump in zip(bins, heights, jumps.tolist(), strict=True)
        )
