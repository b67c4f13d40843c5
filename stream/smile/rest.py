"""A person's own face at rest, which their smiles are measured from."""

import math
from dataclasses import dataclass

# How fast the rest follows the face, in iod a second. It settles near the lower third of what the face does, and a
# grimace hardly moves it. At first it also falls fast, because the first frame may have been anything.
_UP, _DOWN, _DOWN_AT_FIRST = 0.005, 0.01, 0.14
_UP_IN_A_SMILE = 0.0004  # so that a face that has changed for good is not smiling for ever
_GUESS_S = 15.0


@dataclass
class Rest:
    """The corners and the brows. If the first frame looked like a smile, `guess` is how far below it rest may be."""

    left: float
    right: float
    brows: float
    guess: float
    seen_s: float = 0.0

    def follow(self, step_s: float, left: float, right: float, brows: float, quiet: bool) -> None:
        """For a frame without a smile."""
        self.seen_s += step_s
        down = max(_DOWN_AT_FIRST / (1 + self.seen_s) * quiet, _DOWN) * step_s
        self.left += min(max(left - self.left, -down), _UP * step_s)
        self.right += min(max(right - self.right, -down), _UP * step_s)
        self.brows += min(max(brows - self.brows, -_DOWN * step_s), _DOWN * step_s)
        self.guess *= math.exp(-step_s / _GUESS_S)

    def drift(self, step_s: float) -> None:
        """For a frame within a smile."""
        self.left += _UP_IN_A_SMILE * step_s
        self.right += _UP_IN_A_SMILE * step_s
        self.guess *= math.exp(-step_s / _GUESS_S)
