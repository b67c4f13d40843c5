"""Made-up surfaces: cloth, plastic, paper. All are float RGB from 0 to 1, `side` pixels square."""

import cv2
import numpy as np
from numpy.random import Generator


def noise(random: Generator, side: int, cells: float, channels: int = 1) -> np.ndarray:
    """Smooth, with a deviation of about 1 and `cells` bumps across."""
    count = max(2, round(cells))
    coarse = random.standard_normal((count, count, channels), np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC).reshape(side, side, channels)


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma).reshape(image.shape)


def colour(random: Generator) -> np.ndarray:
    """More often dull than vivid."""
    return np.clip(random.random() + random.normal(0, random.choice([0.04, 0.15, 0.4]), 3), 0, 1).astype(np.float32)


def ramp(random: Generator, side: int) -> np.ndarray:
    """From about -0.5 to 0.5, in any direction."""
    angle, steps = random.uniform(0, 2 * np.pi), np.linspace(-0.5, 0.5, side, dtype=np.float32)
    return (np.cos(angle) * steps + np.sin(angle) * steps[:, None]).astype(np.float32)[..., None]


def _plain(random: Generator, side: int) -> np.ndarray:
    return np.tile(colour(random), (side, side, 1))


def _stripes(random: Generator, side: int) -> np.ndarray:
    """One set, or two that cross as checks."""
    image = _plain(random, side)
    for _ in range(random.integers(1, 3)):
        phase = ramp(random, side) + random.uniform(0, 0.02) * noise(random, side, 5)
        wave = np.sin(phase * random.uniform(30, 250)) + random.uniform(-0.7, 0.7)
        image += np.clip(wave * random.uniform(1, 6), 0, 1) * random.uniform(0.3, 1) * (colour(random) - image)
    return image


def _mottled(random: Generator, side: int) -> np.ndarray:
    tint = int(random.choice([1, 3]))
    grain = sum(random.random() * noise(random, side, cells, tint) for cells in (6, 14, 30, 60, 120))
    return colour(random) + random.uniform(0.03, 0.2) * grain


def _printed(random: Generator, side: int) -> np.ndarray:
    """Spots, strokes and letters that lie over one another."""
    image, size = np.asarray(255 * _plain(random, side), np.uint8), random.uniform(2, 16)
    inks = [(255 * colour(random)).tolist() for _ in range(random.integers(2, 9))]
    for _ in range(random.integers(40, 250)):
        x, y = random.integers(side, size=2).tolist()
        a, b = (1 + random.exponential(size, 2)).astype(int).tolist()
        ink = inks[random.integers(len(inks))]
        if random.random() < 0.1:
            cv2.putText(image, chr(random.integers(48, 122)), (x, y), 0, size / 12, ink, 2)
        else:
            cv2.ellipse(image, (x, y), (a, b), random.uniform(0, 180), 0, 360, ink, int(random.choice([-1, -1, 1])))
    return np.asarray(image, np.float32) / 255


def texture(random: Generator, side: int) -> np.ndarray:
    """Any of them, often with folds."""
    image = (_plain, _stripes, _mottled, _printed)[random.integers(4)](random, side)
    if random.random() < 0.7:
        across = ramp(random, side) + 0.04 * noise(random, side, 4)
        folds = np.abs(np.sin(across * random.uniform(5, 45))) ** random.uniform(0.3, 2)
        image = image * (1 - random.uniform(0, 0.5) * (1 - folds) + 0.08 * noise(random, side, 4))
    return np.clip(image, 0, 1).astype(np.float32)
