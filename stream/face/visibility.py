"""Tells whether a mouth can be seen. The mesh can't: it invents lips on a hand or a mask, and is sure of them."""

from collections.abc import Sequence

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


def cover_logits(network: Network, faces: Sequence[tuple[Frame, Region]], points: np.ndarray) -> list[float]:
    """How surely each mouth is covered. One that is partly past the frame's edge is, for certain."""
    crops = [
        frame.crop(mouth_region(region, xyz).to_frame(CROP_PX), CROP_PX)
        for (frame, region), xyz in zip(faces, points, strict=True)
    ]
    lips, sizes = points[:, OUTER_LIPS, :2], np.array([frame.size_wh for frame, _ in faces])
    outside = ((lips < 0) | (lips > sizes[:, None])).any(axis=2).mean(axis=1) > _OUTSIDE
    return np.where(outside, np.inf, network(np.stack(crops))[0]).tolist()


def is_hidden(cover_logit: float, was_hidden: bool | None) -> bool:
    """It takes more to change the answer than to keep it, so that a doubtful mouth doesn't flicker."""
    return cover_logit > _LIMITS[was_hidden]
