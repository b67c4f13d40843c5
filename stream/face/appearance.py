"""Describes how someone looks, well enough to tell the people of one recording apart. It recognises nobody elsewhere.

A description is a vector, so that the mean of many is the face at rest. None is ever written to a file.
"""

from functools import cache

import cv2
import numpy as np

from smilestream.face.align import canonical_head
from smilestream.face.region import Region, transform
from smilestream.face.topology import CHIN, FOREHEAD, MESH_POINTS
from smilestream.networks.inference import SHIPPED
from smilestream.video.frame import Frame

VARIATION = "look_variation.npy"  # the directions in which one person's edges change most, with pose and expression
_GRID, _SIDE = 16, 48
_FACE_X, _FACE_Y = (-0.6, 0.6), (-0.4, 0.96)  # on the canonical head: from the brows to below the lips
_ANGLES = np.arange(8) * np.pi / 4
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)
# The four cues: edges, detail, tint and colours.
_SIZES = [8 * 8 * 8, _SIDE * _SIDE // 2, 8 * 4 * 3, 7 * 3]
_UNITS = [0.123, 0.43, 0.26, 24.0]  # how far apart two takes of one person typically are
_SHARES = np.array([0.5, 0.3, 0.1, 0.1])
_NO_CLOSER = np.array([0, 0, 1.2, 1.1])  # colours that agree prove little: the video may be grey, or all wear black
_STARTS = np.cumsum([0, *_SIZES[:-1]])


def describe_look(frame: Frame, points: np.ndarray, iod_px: float) -> np.ndarray:
    face = flat_face(frame, points)
    outline, variation = edges(face), _variation()
    cues = outline - variation @ outline @ variation, _detail(face), _tint(face), _colours(frame, points, iod_px, face)
    return np.concatenate([cue.ravel() / unit for cue, unit in zip(cues, _UNITS, strict=True)], dtype=np.float32)


def unlikeness(look: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From each of (others, values): about 1 for the same person, and over 2 for most other people."""
    cues = np.sqrt(np.add.reduceat(np.square(others - look), _STARTS, axis=-1))
    return (np.maximum(cues, _NO_CLOSER) ** _SHARES).prod(axis=-1)


def flat_face(frame: Frame, points: np.ndarray) -> np.ndarray:
    """The face warped onto the canonical one, which takes away most of its pose and expression."""
    to_frame = Region.around(points[:, :2]).to_frame(128)
    places = transform(_grid_weights() @ points[:MESH_POINTS, :2], cv2.invertAffineTransform(to_frame))
    places = cv2.resize(places.reshape(_GRID, _GRID, 2), (_SIDE, _SIDE))
    return cv2.remap(frame.crop(to_frame, 128), places[..., 0], places[..., 1], cv2.INTER_LINEAR)


def edges(face: np.ndarray) -> np.ndarray:
    """How strongly each of 8×8 cells has edges in each direction. Like the next two, it is made symmetric."""
    smooth = cv2.GaussianBlur(_log_grey(face), (0, 0), 0.6)
    slopes = np.dstack([cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)])
    rows = np.maximum(slopes @ _DIRECTIONS, 0).reshape(8, 6, _SIDE, 8).sum(axis=1)
    cells = _unit(np.sqrt(rows.reshape(8, 8, 6, 8).sum(axis=2)))
    return (cells + cells[:, ::-1, (4 - np.arange(8)) % 8]).ravel() / 2


def _detail(face: np.ndarray) -> np.ndarray:
    grey = _log_grey(face)
    fine = cv2.GaussianBlur(grey, (0, 0), 0.7) - cv2.GaussianBlur(grey, (0, 0), 1.8)
    half = _folded(np.tanh(fine / (fine.std() + 1e-6)))
    return _unit(half - half.mean())


def _tint(face: np.ndarray) -> np.ndarray:
    channels = np.log(cv2.resize(face, (8, 8), interpolation=cv2.INTER_AREA) + np.float32(8))
    return _folded(channels - channels.mean(axis=2, keepdims=True))


def _colours(frame: Frame, points: np.ndarray, iod_px: float, face: np.ndarray) -> np.ndarray:
    """Of the hair, the shoulders and the cheeks. The first two are placed by the landmarks, so they follow a nod."""
    forehead, chin = points[[FOREHEAD, CHIN], :2]
    down = (chin - forehead) / np.linalg.norm(chin - forehead)
    axes = iod_px * np.array([[down[1], down[0]], [-down[0], down[1]]])

    def patch(origin: np.ndarray, left: float, top: float, width: float, height: float) -> np.ndarray:
        return frame.crop(np.c_[axes * (width / 12, height / 12), origin + axes @ (left, top)], 12)

    shoulders = [_ranked(patch(chin, left, 0.45, 0.6, 0.35), (0.25, 0.5)) for left in (-1.35, 0.75)]
    hair = _ranked(patch(forehead, -0.45, -0.55, 0.9, 0.35), (0.15, 0.5, 0.85))
    return np.concatenate([hair, np.mean(shoulders, axis=0), _ranked(face[16:30], (0.5, 0.85))])


def _ranked(rgb: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
    """Quantiles of brightness and hue. Not in Lab, whose tables take OpenCV a while to build."""
    values = np.sort(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb).reshape(-1, 3), axis=0)
    return values[[int(share * len(values)) for share in shares]] * np.array([1.0, 2.0, 2.0])


def _log_grey(rgb: np.ndarray) -> np.ndarray:
    return np.log(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) + np.float32(12))


def _folded(image: np.ndarray) -> np.ndarray:
    """Left plus right, which side light and a turned head change less than either."""
    return (image + image[:, ::-1])[:, : image.shape[1] // 2]


def _unit(values: np.ndarray) -> np.ndarray:
    return values / (np.linalg.norm(values) + 1e-6)


@cache
def _variation() -> np.ndarray:
    return np.load(SHIPPED / VARIATION)


@cache
def _grid_weights() -> np.ndarray:
    """Gives each point of a grid over the canonical face as a mix of its nearby landmarks, by a local linear fit."""
    grid = np.meshgrid(*(np.linspace(*extent, _GRID, dtype=np.float32) for extent in (_FACE_X, _FACE_Y)))
    dx, dy = (canonical_head().points[:MESH_POINTS, axis] - grid[axis].reshape(-1, 1) for axis in (0, 1))
    squared, design = dx * dx + dy * dy, np.stack([dx, dy, np.ones_like(dx)], axis=1)
    weighted = design * np.exp(np.maximum((squared.min(axis=1, keepdims=True) - squared) / 0.007, -16))[:, None]
    return (np.linalg.inv(weighted @ design.transpose(0, 2, 1))[:, 2:] @ weighted)[:, 0]
