"""Builds the canonical head: the symmetrised mean of many faces."""

from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import Delaunay, distance

from smilestream.face import topology
from smilestream.face.align import Head, align
from smilestream.system.files import atomic

_REFLECT = np.array([-1, 1, 1])
_DRAWN_POINTS = 110
_CHIN_BACK_RAD = np.radians(10)  # the median of FER+'s portraits, so that a face that looks ahead has no pitch


def build_head(faces: np.ndarray) -> Head:
    """`faces` is (n, 478, 3) in pixels, preferably neutral."""
    mean = _upright(faces[0].astype(np.float64))
    for _ in range(3):
        mean = _upright(align(faces, mean).points.mean(axis=0, dtype=np.float64))
    twins = _twins(mean)
    points = _upright((mean + mean[twins] * _REFLECT) / 2)
    return Head(points.astype(np.float32), twins, _light_mesh(points, twins))


def save_head(head: Head, folder: Path) -> Path:
    path = folder / "head.npz"
    with atomic(path) as temporary:
        np.savez(temporary, points=head.points, twins=head.twins, edges=head.edges)
    return path


def _upright(points: np.ndarray) -> np.ndarray:
    """Eyes level and one unit apart around the origin, chin below and a little behind the forehead."""
    right, left = points[topology.RIGHT_EYE_OUTER], points[topology.LEFT_EYE_OUTER]
    unit = np.linalg.norm(left - right)
    x = (left - right) / unit
    down = points[topology.CHIN] - points[topology.FOREHEAD]
    y = down - (down @ x) * x
    y /= np.linalg.norm(y)
    y = np.cos(_CHIN_BACK_RAD) * y - np.sin(_CHIN_BACK_RAD) * np.cross(x, y)
    return (points - (left + right) / 2) @ np.stack([x, y, np.cross(x, y)], axis=1) / unit


def _twins(points: np.ndarray) -> np.ndarray:
    cost = distance.cdist(points, points * _REFLECT, "sqeuclidean")
    # Closed lips nearly touch, so distance alone could pair an upper point with a lower one.
    for lip in (topology.INNER_UPPER_LIP, topology.INNER_LOWER_LIP):
        cost[lip, lip[::-1]] = -1
    twins = linear_sum_assignment(cost)[1]
    if not np.array_equal(twins[twins], np.arange(len(points))):
        raise ValueError("the mean face is too lopsided to pair its left and right points")
    return twins


def _light_mesh(points: np.ndarray, twins: np.ndarray) -> np.ndarray:
    """Triangles over evenly spread points, which leave the mouth and the eyes open."""
    xy = points[: topology.MESH_POINTS, :2]
    holes = [topology.OUTER_LIPS[::2], topology.RIGHT_EYE[::4], topology.LEFT_EYE[::4]]
    chosen = [point for hole in holes for point in hole]
    inside = np.any([Delaunay(xy[hole]).find_simplex(xy) >= 0 for hole in holes], axis=0)
    while len(chosen) < _DRAWN_POINTS:
        farthest = int(np.argmax(distance.cdist(xy, xy[chosen]).min(axis=1) * ~inside))
        chosen += sorted({farthest, int(twins[farthest])})
    triangles = np.array(chosen)[Delaunay(xy[chosen]).simplices]
    edges = {tuple(sorted(pair)) for a, b, c in triangles.tolist() for pair in ((a, b), (b, c), (c, a))}
    return np.array(sorted(edge for edge in edges if not any(set(edge) <= set(hole) for hole in holes)))
