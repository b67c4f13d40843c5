"""`report.html`: a timeline for each face and a card for each smile."""

import math
from array import array
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from smilestream.output import pages
from smilestream.output.overlay import headline
from smilestream.smile.results import CAVEAT, FrameResult, Smile, Verdict

_BINS = 1000  # across a timeline, however long the video
_TICK_STEPS_S = (0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200)


@dataclass(frozen=True)
class Card:
    """A smile as it is shown."""

    smile: Smile
    title: str
    detail: str
    picture: str | None

    @staticmethod
    def of(smile: Smile, with_picture: bool = True) -> "Card":
        title, detail = headline(Verdict(smile.p_spontaneous, smile.verdict, smile.no_verdict_reason))
        shown = smile.picture if with_picture else None
        picture = None if shown is None else pages.data_url(pages.jpeg(shown), "image/jpeg")
        return Card(replace(smile, picture=None), title, detail, picture)

    @property
    def top_emotions(self) -> list[tuple[str, float]]:
        return sorted(self.smile.emotions.items(), key=lambda item: -item[1])[:3]


class Report:
    def __init__(self, with_pictures: bool) -> None:
        self.cards: list[Card] = []
        self._with_pictures = with_pictures
        self._curves: dict[int, array] = defaultdict(lambda: array("f"))  # time, strength, time, ...
        self.start_s, self.end_s = math.inf, 0.0

    def write(self, result: FrameResult) -> None:
        self.start_s, self.end_s = min(self.start_s, result.time_s), result.time_s
        for face, strength in zip(result.faces.ids, result.faces.smile.tolist(), strict=True):
            self._curves[face].extend((result.time_s, strength))

    def add(self, smile: Smile) -> None:
        self.cards.append(Card.of(smile, self._with_pictures))

    def values(self, face_rows: list[tuple[int, float, float, float, int]]) -> dict[str, Any]:
        """What the templates show."""
        span_s = max(self.end_s - self.start_s, 1e-3)
        cards = defaultdict(list)
        for card in sorted(self.cards, key=lambda card: card.smile.onset_s):
            cards[card.smile.face].append(card)
        step_s = next(step for step in _TICK_STEPS_S if span_s / step <= 6)
        ticks = np.arange(math.ceil(self.start_s / step_s) * step_s, self.end_s - span_s / 12, step_s).tolist()
        faces = [
            {"id": face, "tracked_s": tracked_s, "path": self._path(face, span_s), "cards": cards[face]}
            for face, _, _, tracked_s, _ in sorted(face_rows, key=lambda row: -row[3])
        ]
        return {"faces": faces, "start_s": self.start_s, "span_s": span_s, "ticks": ticks, "caveat": CAVEAT}

    def _path(self, face: int, span_s: float) -> str:
        """An SVG path of the highest strength in each bin, broken where the face is away."""
        time_s, strength = np.array(self._curves[face]).reshape(-1, 2).T
        bins, starts = np.unique(((time_s - self.start_s) / span_s * _BINS).round().astype(int), return_index=True)
        heights = (100 - 100 * np.maximum.reduceat(strength, starts)).round().astype(int)
        jumps = np.diff(bins, prepend=-2 * _BINS) > max(0.5 / span_s * _BINS, 1)
        return "".join(
            f"{'M' if jump else 'L'}{x} {y}" + "h0" * jump
            for x, y, jump in zip(bins, heights, jumps.tolist(), strict=True)
        )
