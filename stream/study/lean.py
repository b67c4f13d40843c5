"""Notices a recording that lies on its side or upside down with no tag to say so."""

from collections import Counter

from smilestream.smile.results import FrameResult

_WITHIN_DEG = 30  # of a quarter turn. A head that is only tilted counts as upright
_SHARE = 0.75


class Lean:
    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()

    def write(self, result: FrameResult) -> None:
        for roll_deg in result.faces.measure("roll_deg").tolist():
            nearest = 90 * round(roll_deg / 90)
            self._counts[-nearest % 360 if abs(roll_deg - nearest) < _WITHIN_DEG else 0] += 1

    @property
    def faces(self) -> int:
        return self._counts.total()

    @property
    def remedy_deg(self) -> int:
        """The clockwise turn that would put most faces upright, or 0."""
        return next((turn for turn, count in self._counts.items() if count > _SHARE * self.faces), 0)
