"""Changes a mouth's extent, dental show and angle, as far as the mouths that a model has seen."""

import itertools

import numpy as np

from smilestream.signals.mouth import proportions, uncrossed

# The range of the seen mouths is bounded in each of these directions, so that no two sliders leave it together.
DIRECTIONS = np.array([way for way in itertools.product(range(-3, 4), repeat=3) if np.gcd.reduce(way) == 1], float)
_YIELDING = np.array([1.0, 0.02, 0.5])  # which gives way first: a closed mouth stays closed, and widens to turn up
_PUSHES = 60


class Sliders:
    def __init__(self, typical: np.ndarray, axes: np.ndarray, seen: np.ndarray) -> None:
        """`seen` (n, 3) has the outermost mouths, as amounts of the three `axes` added to the `typical` one."""
        self.typical, steps = typical, proportions(axes)
        self._seen = proportions(typical) + seen @ steps
        self._moves = np.tensordot(np.linalg.pinv(steps), axes, axes=1)  # each changes one proportion alone

    def move(self, mouth: np.ndarray, amounts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For amounts (n, 3) from -1, the least seen, to 1, the most: the mouths, and which were held back."""
        start, unit = proportions(mouth), np.maximum(np.ptp(self._seen, axis=0), 1e-9)
        seen = np.vstack([self._seen - start, np.zeros(3)]) / unit
        place = wanted = np.abs(amounts) * np.where(amounts > 0, seen.max(axis=0), seen.min(axis=0))
        bounds, stiffness = (seen @ DIRECTIONS.T).max(axis=0), DIRECTIONS**2 @ _YIELDING
        for _ in range(_PUSHES):
            beyond = np.maximum(place @ DIRECTIONS.T - bounds, 0)
            worst = (beyond**2 / stiffness).argmax(axis=1)
            push = beyond[np.arange(len(place)), worst] / stiffness[worst]
            place = place - push[:, None] * DIRECTIONS[worst] * _YIELDING
        held = np.abs(place - wanted).max(axis=1) > 0.02
        return uncrossed(mouth + np.tensordot(place * unit, self._moves, axes=1)), held
