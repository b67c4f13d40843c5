"""Finds how one person's look varies with pose, expression and light, so that telling people apart can ignore it."""

import itertools
from collections import defaultdict
from pathlib import Path

import numpy as np

from smilestream.face.appearance import VARIATION, edges, flat_face
from smilestream.face.tracker import FaceTracker
from smilestream.networks.models import Models
from smilestream.system.files import atomic
from smilestream.training.meshsmilenet.sources import list_clips
from smilestream.usage.settings import Settings
from smilestream.video.reader import open_video

_DIRECTIONS = 10
_EVERY = 8  # frames


def fit_variation(table: Path, folder: Path) -> Path:
    people: dict[str, list[np.ndarray]] = defaultdict(list)
    for clip in list_clips(table).to_dict("records"):
        with open_video(clip["file"]) as video:
            seen = itertools.chain.from_iterable(FaceTracker(Settings(), Models()).batches(video))
            faces = [flat_face(tracked.frame, tracked.points[0]) for tracked in list(seen)[::_EVERY] if tracked.ids]
        people[clip["subject"]] += map(edges, faces)
    differences = np.concatenate([own - np.mean(own, axis=0) for own in people.values()])
    with atomic(folder / VARIATION) as temporary:
        np.save(temporary, np.linalg.svd(differences, full_matrices=False)[2][:_DIRECTIONS].astype(np.float32))
    return folder / VARIATION
