"""The perception model that ships: RMMR on the mouths and votes of FER+."""

from pathlib import Path

import pandas as pd

from smilestream.signals.mouth import mouth_shape
from smilestream.training.ferplus import CREDIT, read_faces
from smilestream.training.rmmr.estimator import RMMR
from smilestream.training.rmmr.export import export_perception
from smilestream.training.rmmr.shape import MouthSpace

EMOTIONS = ["happy", "sad", "anger", "contempt", "fear", "surprise", "disgust", "neutral"]


def fit_perception(ferplus: Path, folder: Path) -> tuple[Path, float]:
    """Writes the model, and returns its path and its cross-entropy on the test faces."""
    faces = read_faces(ferplus)
    mouths, votes, test = (
        mouth_shape(faces.points),
        pd.DataFrame(faces.votes, columns=faces.emotions)[EMOTIONS],
        faces.is_test,
    )
    space = MouthSpace().fit(mouths[~test])
    scores = space.transform(mouths)
    model = RMMR(raters="none").fit(scores[~test], votes[~test])
    entropy = -model.score(scores[test], votes[test])
    return export_perception(
        model, space, mouths[~test], folder, data=CREDIT, test_cross_entropy=round(entropy, 4)
    ), entropy
