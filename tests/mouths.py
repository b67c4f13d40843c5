"""Makes a small study of mouth ratings."""

import itertools

import numpy as np
import pandas as pd
from scipy.special import softmax

EMOTIONS = ["Joy", "Unease", "Mépris"]


def make_mouths():
    """27 mouths in interocular distances, and their levels of extent, dental show and angle."""
    design = np.array(list(itertools.product(range(3), repeat=3)))
    x = np.r_[np.linspace(-1, 1, 16), np.linspace(1, -1, 16)[1:-1]]
    lip = np.r_[-np.ones(16), np.ones(14)]
    mouths = [
        np.c_[x * (0.26 + 0.05 * e), lip * (1 - x**2) * 0.045 * d + (x**2 - x[7] ** 2) * 0.025 * a]
        for e, d, a in design
    ]
    return np.array(mouths), design


def write_study(folder):
    mouths, design = make_mouths()
    columns = [f"{axis}{i + 1}" for axis in "xy" for i in range(30)]
    stimuli = pd.DataFrame(200 * mouths.transpose(0, 2, 1).reshape(27, -1), columns=columns)
    stimuli = stimuli.assign(smile=np.arange(27) + 1, extent=design[:, 0], dental=design[:, 1], angle=design[:, 2])
    random = np.random.default_rng(0)
    rater, shown = np.repeat(np.arange(40), 8), random.integers(27, size=320)
    picks = random.multinomial(2, softmax((design[shown] - 1) * 0.9 + random.normal(size=(40, 3))[rater] * 0.6, axis=1))
    ratings = pd.DataFrame(
        {"rater": rater + 1, "smile": shown + 1, **dict(zip(EMOTIONS, np.minimum(picks, 1).T, strict=True))}
    )
    stimuli.to_csv(folder / "stimuli.csv", index=False)
    ratings.to_csv(folder / "ratings.csv", index=False)
    return ratings, stimuli


def category_study(seed, strength=0.6, raters=20, stimuli=150):
    """Every rater sees every stimulus. Returns the ratings, the stimuli, and the expression's true effects."""
    random, names = np.random.default_rng(seed), [f"emotion_{letter}" for letter in "abcdefg"]
    effects = random.normal(0, strength, (6, 7))
    effects += effects.mean() - effects.mean(axis=0) - effects.mean(axis=1, keepdims=True)
    rater, shown = np.divmod(np.arange(raters * stimuli), stimuli)
    logits = random.normal(0, 0.5, 7) + effects[shown % 6] + random.normal(0, 0.5, (raters, 7))[rater]
    ratings = pd.DataFrame(random.multinomial(1, softmax(logits, axis=1)), columns=names)
    ratings = ratings.assign(rater=rater, smile=shown, age=random.integers(18, 70, raters)[rater])
    table = pd.DataFrame({"smile": range(stimuli), "expression": np.resize(list("UVWXYZ"), stimuli)})
    return ratings, table.assign(brightness=random.normal(size=stimuli)), effects
