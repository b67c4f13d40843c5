"""Tells whether a mouth can be seen. The mesh can't: it invents lips on a hand or a mask, and is sure of them."""

import math

import numpy as np

from smilestream.face.region import Region
from smilestream.face.topology import OUTER_LIPS
from smilestream.networks.inference import Network
from smilestream.video.frame import Frame

CROP_PX = 64
_CROP_SHARE = 0.42  # of the face's crop: from the nose to the chin
_OUTSIDE = 0.2  # of the lips
_LIMITS = {None: 0.5, False: 1.0, True: -1.0}


def mouth_region(face: Region, points: np.ndarray) -> Region:
    x, y = points[OUTER_LIPS, :2].mean(axis=0).tolist()
    return Region(x, y, _CROP_SHARE * face.side, face.roll_rad)


def cover_logit(network: Network, frame: Frame, face: Region, points: np.ndarray) -> float:
    """How surely a mouth is covered. One that is partly past the frame's edge is, for certain."""
    lips = points[OUTER_LIPS, :2]
    if ((lips < 0) | (lips > frame.size_wh)).any(axis=1).mean() > _OUTSIDE:
        return math.inf
    return float(network(frame.crop(mouth_region(face, points).to_frame(CROP_PX), CROP_PX)[None])[0][0])


def is_hidden(logit: float, was_hidden: bool | None) -> bool:
    """It takes more to change the answer than to keep it, so that a doubtful mouth doesn't flicker."""
    return logit > _LIMITS[was_hidden]
