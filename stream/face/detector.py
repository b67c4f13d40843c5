"""Finds faces that are not tracked yet, with the full-range BlazeFace network."""

import math

import cv2
import numpy as np

from smilestream.face.region import MARGIN, Region, transform
from smilestream.networks.inference import Network
from smilestream.video.frame import Frame

INPUT = 192
_STRIDE = 4  # one anchor every four pixels
_MIN_LOGIT = 0.0


def detect(network: Network, frame: Frame, view: Region) -> list[Region]:
    """The faces that are about upright in one view, surest first. The view may be turned by quarters."""
    to_frame = view.to_frame(INPUT)
    image = frame.crop(to_frame, INPUT)
    # The network was trained with black bars around the frame.
    corners = transform(np.array([(0.0, 0.0), frame.size_wh]), cv2.invertAffineTransform(to_frame))
    (left, top), (right, bottom) = np.sort(corners, axis=0).round().clip(0).astype(int)
    image[:top] = image[bottom:] = image[:, :left] = image[:, right:] = 0
    boxes, logits = (output[0] for output in network(image[None]))

    hits = np.flatnonzero(logits[:, 0] > _MIN_LOGIT)
    faces: list[Region] = []
    for anchor in hits[np.argsort(-logits[hits, 0])].tolist():
        row, column = divmod(anchor, INPUT // _STRIDE)
        dx, dy, width, height, right_x, right_y, left_x, left_y = boxes[anchor, :8].tolist()
        x, y = (to_frame @ ((column + 0.5) * _STRIDE + dx, (row + 0.5) * _STRIDE + dy, 1)).tolist()
        roll_rad = view.roll_rad + math.atan2(left_y - right_y, left_x - right_x)
        face = Region(x, y, MARGIN * view.side / INPUT * max(width, height), roll_rad)
        if not any(face.same_face(other) for other in faces):
            faces.append(face)
    return faces
