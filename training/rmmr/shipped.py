"""The perception model that ships: RMMR on the mouths and votes of FER+."""

from pathlib import Path

import numpy as np
import pandas as pd

from smilestream.signals.mouth import mouth_shape
from smilestream.training.ferplus import CREDIT, read_faces
from smilestream.training.rmmr.estimator import RMMR
from smilestream.training.rmmr.export import export_perception
from smilestream.training.rmmr.shape import coordinates

EMOTIONS = ["happy", "sad", "anger", "contempt", "fear", "surprise", "disgust", "neutral"]


def fit_votes(features: np.ndarray, votes: pd.DataFrame) -> RMMR:
    """With so many faces the choice of λ hardly matters, so the path is a short one."""
    return RMMR(raters="none", n_lambdas=15).fit(features, votes)


def read_mouths(ferplus: Path) -> tuple[np.ndarray, pd.DataFrame, np.ndarray]:
    """With their votes, and which are for testing."""
    faces = read_faces(ferplus)
    return mouth_shape(faces.points), pd.DataFrame(faces.votes, columns=faces.emotions)[EMOTIONS], faces.is_test


def fit_perception(ferplus: Path, folder: Path) -> tuple[Path, float]:
    """Writes the model, and returns its path and its cross-entropy on the test faces."""
    mouths, votes, test = read_mouths(ferplus)
    model = fit_votes(coordinates(mouths[~test]), votes[~test])
    entropy = -model.score(coordinates(mouths[test]), votes[test])
    seen_in = f"{(~test).sum():,} small photographs from the web, of the FER+ collection"
    described = {"data": CREDIT, "test_cross_entropy": round(entropy, 4)}
    return export_perception(model, model.intercept_, None, mouths[~test], folder, seen_in, **described), entropy
