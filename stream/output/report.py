"""`report.html`: a timeline for each person and a card for each smile."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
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
_BINS = 1000  # across a timeline, however long the video
_TICK_STEPS_S = (0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200)
_DAY_S = 86400


def own_picture(smile: Smile) -> str | None:
    """The picture that a smile came with, as a URL that holds it."""
    return None if smile.picture is None else pages.data_url(pages.jpeg(smile.picture), "image/jpeg")


def retitle(folder: Path, old: str, new: str) -> None:
    """For a recording that has been renamed."""
    if old != new and (folder / REPORT).is_file():
        was, now = (f">{escape(name)}</".encode(errors="replace") for name in (old, new))
        with atomic(folder / REPORT) as temporary:
            temporary.write_bytes((folder / REPORT).read_bytes().replace(was, now, 2))


@dataclass(frozen=True)
class Card:
    """A smile as it is shown."""

    smile: Smile
    title: str
    detail: str
    picture: str | None
    id: str = ""

    @staticmethod
    def of(smile: Smile, picture: str | None) -> "Card":
        title, detail = headline(Verdict(smile.p_spontaneous, smile.verdict, smile.no_verdict_reason, final=True))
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
            if not math.isnan(strength):
                self._curves[face].extend((result.time_s, strength, joined))
        self.add(result.smiles)

    def add(self, smiles: Iterable[Smile]) -> None:
        self._cards += [Card.of(smile, self._picture_of(smile) if self._picture_of else None) for smile in smiles]

    def values(self, presences: list[Presence], cast: Cast) -> dict[str, Any]:
        """What the templates show: everybody's timeline and cards."""
        span_s = max(self.end_s - self.start_s, 1e-3)
        step_s = next((step for step in _TICK_STEPS_S if span_s / step <= 6), _DAY_S * math.ceil(span_s / _DAY_S / 6))
        ticks = np.arange(math.ceil(self.start_s / step_s) * step_s, self.end_s - span_s / 12, step_s).tolist()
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
        people: list[dict[str, Any]] = [
            {
                "name": f"{'Face' if own[0].person is None else 'Person'} {number}",
                "still": own[0].still,
                "tracked_s": sum(seen.tracked_s for seen in own),
                "hidden_s": sum(seen.tracked_s - seen.mouth_visible_s for seen in own),
                "path": self._path(np.concatenate(curves[number]), span_s),
                "cards": cards[number],
            }
            for number, own in sorted(seen_as.items())
        ]
        return {"people": people, "start_s": self.start_s, "span_s": span_s, "ticks": ticks, "caveat": CAVEAT}

    def _path(self, curve: np.ndarray, span_s: float) -> str:
        """An SVG path of the highest strength in each bin, broken where the mouth is away or hidden."""
        if not len(curve):
            return ""
        time_s, strength, joined = curve.reshape(-1, 3).T
        bins, starts = np.unique(((time_s - self.start_s) / span_s * _BINS).round().astype(int), return_index=True)
        heights = (100 - 100 * np.maximum.reduceat(strength, starts)).round().astype(int)
        jumps = joined[starts] == 0
        return "".join(
            f"{'M' if jump else 'L'}{x} {y}" + "h0" * jump
            for x, y, jump in zip(bins, heights, jumps.tolist(), strict=True)
        )
