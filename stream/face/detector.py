"""Finds faces that are not tracked yet, with the full-range BlazeFace network."""

import math

import numpy as np

from smilestream.face.region import MARGIN, Region
from smilestream.networks.inference import Network
from smilestream.video.frame import Frame

_INPUT = 192
_STRIDE = 4  # one anchor every four pixels
_MIN_LOGIT = 0.0
_TILE = 0.5625  # of the longer side: a face 100 pixels high in 1080p is too small for a look at the whole frame


def views(size_wh: tuple[int, int]) -> list[Region]:
    """The whole frame, then overlapping squares that cover it in more detail."""
    width, height = size_wh
    whole = Region(width / 2, height / 2, max(size_wh))
    side = _TILE * whole.side
    if side < _INPUT:
        return [whole]
    xs, ys = ([extent / 2] if extent <= 1.02 * side else [side / 2, extent - side / 2] for extent in size_wh)
    return [whole, *(Region(x, y, side) for y in ys for x in xs)]


def detect(network: Network, frame: Frame, view: Region) -> list[Region]:
    """The faces in one view, surest first."""
    scale = view.side / _INPUT
    left, top = view.x - view.side / 2, view.y - view.side / 2
    image = frame.crop(view.to_frame(_INPUT), _INPUT)
    # The network was trained with black bars around the frame.
    image[: max(0, round(-top / scale))] = image[max(0, round((frame.size_wh[1] - top) / scale)) :] = 0
    image[:, : max(0, round(-left / scale))] = image[:, max(0, round((frame.size_wh[0] - left) / scale)) :] = 0
    boxes, logits = (output[0] for output in network(image[None]))

    hits = np.flatnonzero(logits[:, 0] > _MIN_LOGIT)
    faces: list[Region] = []
    for anchor in hits[np.argsort(-logits[hits, 0])].tolist():
        row, column = divmod(anchor, _INPUT // _STRIDE)
        dx, dy, width, height, right_x, right_y, left_x, left_y = boxes[anchor, :8].tolist()
        face = Region(
            left + scale * ((column + 0.5) * _STRIDE + dx),
            top + scale * ((row + 0.5) * _STRIDE + dy),
            MARGIN * scale * max(width, height),
            math.atan2(left_y - right_y, left_x - right_x),
        )
        if not any(face.same_face(other) for other in faces):
            faces.append(face)
    return faces
