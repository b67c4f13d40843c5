"""The 30 mouth landmarks of the RMMR paper, from the face mesh.

Point 0 is the person's right corner. 1 to 14 follow the lower lip's inner edge, 15 is the left corner, and
16 to 29 come back along the upper lip. The points are evenly spaced in x, y points up, the unit is the
interocular distance, and the origin lies midway between the corners and midway between the lips.
"""

import numpy as np

from smilestream.face.topology import INNER_LOWER_LIP, INNER_UPPER_LIP

MOUTH_POINTS = 30
CORNERS, LOWER_MIDDLE, UPPER_MIDDLE = [0, 15], [7, 8], [22, 23]
SCORES = ("extent", "dental show", "angle")  # what a mouth's three principal components mean
_ACROSS = np.linspace(0, 1, 16)


def mouth_shape(points: np.ndarray) -> np.ndarray:
    """Aligned faces (faces, 478, 3) -> (faces, 30, 2)."""
    if not len(points):
        return np.zeros((0, MOUTH_POINTS, 2), np.float32)
    lips = points[:, [INNER_LOWER_LIP, INNER_UPPER_LIP], :2].astype(np.float64)  # (faces, 2, 11, 2)
    x, y = lips[..., 0], -lips[..., 1]
    width = np.maximum(x[:, :1, -1:] - x[:, :1, :1], 1e-6)
    across = np.maximum.accumulate(np.clip((x - x[..., :1]) / width, 0, 1), axis=-1)
    # Laid end to end, all the lips take one call to interpolate.
    starts = 2.0 * np.arange(2 * len(points)).reshape(-1, 2, 1)
    heights = np.interp(starts + _ACROSS, (starts + across).ravel(), y.ravel())
    xs = (_ACROSS - 0.5) * width[:, 0]
    ring = [
        np.concatenate([there, back[:, -2:0:-1]], axis=1) for there, back in ((xs, xs), (heights[:, 0], heights[:, 1]))
    ]
    return centre(np.stack(ring, axis=-1)).astype(np.float32)


def centre(mouths: np.ndarray) -> np.ndarray:
    x, y = mouths[:, CORNERS, 0].mean(axis=1), mouths[:, LOWER_MIDDLE + UPPER_MIDDLE, 1].mean(axis=1)
    return mouths - np.stack([x, y], axis=1)[:, None]


def proportions(mouths: np.ndarray) -> np.ndarray:
    """(..., 3): the width, the gap between the lips, and the height of the corners. Each is linear in the points."""
    x, y = mouths[..., 0], mouths[..., 1]
    upper, lower = y[..., UPPER_MIDDLE].mean(axis=-1), y[..., LOWER_MIDDLE].mean(axis=-1)
    lift = y[..., CORNERS].mean(axis=-1) - (upper + lower) / 2
    return np.stack([x[..., CORNERS[1]] - x[..., CORNERS[0]], upper - lower, lift], axis=-1)


def uncrossed(mouths: np.ndarray) -> np.ndarray:
    """Lips that pass through each other meet instead."""
    y, facing = mouths[..., 1], mouths[..., -np.arange(MOUTH_POINTS), 1]
    crossed = np.where(np.arange(MOUTH_POINTS) < CORNERS[1], y > facing, y < facing)
    return np.stack([mouths[..., 0], np.where(crossed, (y + facing) / 2, y)], axis=-1)
