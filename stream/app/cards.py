"""The cards of a live source, as a list of changes that only grows: a page that has missed some asks for the rest."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from smilestream.app.readout import card_html
from smilestream.face.people import Cast
from smilestream.output.cast import settled_smiles
from smilestream.output.report import Card, own_picture
from smilestream.output.tables import smiles_text
from smilestream.smile.results import Smile

_AT_ONCE = 200


class Cards:
    def __init__(self, emotions: Sequence[str]) -> None:
        self._emotions, self._streamed = emotions, list[Card]()
        self._shown: dict[int, Smile | None] = {}
        self._changes: list[dict[str, Any]] = []

    def __len__(self) -> int:
        return len(self._changes)

    def add(self, smiles: Iterable[Smile], cast: Cast | None = None) -> None:
        """With a `cast`, every card is brought into line with the tables that it gives."""
        first = 0 if cast is not None else len(self._streamed)
        self._streamed += [Card.of(smile, own_picture(smile)) for smile in smiles]
        for number, card in enumerate(self._streamed[first:], first):
            smile = card.smile if cast is None else next(iter(settled_smiles([card.smile], cast)), None)
            if _ids(smile) != _ids(self._shown.get(number)):
                self._shown[number] = smile
                html, row = (
                    smile and card_html(replace(card, smile=smile)),
                    smile and smiles_text([smile], self._emotions),
                )
                self._changes.append({"number": number, "html": html, "csv": row})

    def since(self, count: int) -> dict[str, Any]:
        """A change without `html` takes a card away."""
        changes = self._changes[count : count + _AT_ONCE]
        return {"cards": changes, "changes": count + len(changes)}


def _ids(smile: Smile | None) -> tuple[int, int | None] | None:
    return (smile.face, smile.person) if smile else None
