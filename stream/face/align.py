"""Moves faces onto the canonical head, which removes their position, size and pose.

In the head's frame x points to the person's left, y down and z backwards, and the outer eye corners
are one unit apart: the interocular distance (iod).
"""

import hashlib
from dataclasses import dataclass
from functools import cache

import numpy as np

from smilestream.face.topology import POINTS, RIGID
from smilestream.networks.inference import SHIPPED
from smilestream.usage.errors import SmilestreamError


@dataclass(frozen=True)
class Head:
    points: np.ndarray  # (478, 3)
    twins: np.ndarray  # (478,) each point's counterpart on the other side
    edges: np.ndarray  # (n, 2) a light mesh to draw


@dataclass(frozen=True)
class Aligned:
    points: np.ndarray  # (faces, 478, 3) in the head's frame
    pose_deg: np.ndarray  # (faces, 3) yaw to their left, pitch up, roll towards their left shoulder
    iod_px: np.ndarray  # (faces,)


@cache
def canonical_head() -> Head:
    with np.load(SHIPPED / "head.npz") as arrays:
        return Head(**arrays)


@cache
def alignment_id() -> str:
    """Names the alignment: its method, which must be renamed when `align` changes, its head and its rigid points."""
    digest = hashlib.sha256(canonical_head().points.astype("<f4").tobytes() + str(RIGID).encode())
    return f"similarity-{digest.hexdigest()[:12]}"


def check_alignment(trained_with: str, model: object) -> None:
    if trained_with != alignment_id():
        raise SmilestreamError(
            f"{model} was trained with the alignment {trained_with}, and this release has {alignment_id()}: "
            "train it again"
        )


def align(pixels: np.ndarray, target: np.ndarray | None = None) -> Aligned:
    """Fits each of (faces, 478, 3) to the head by a similarity transform of its rigid points."""
    goal = (canonical_head().points if target is None else target)[RIGID].astype(np.float64)
    rigid = pixels[:, RIGID].astype(np.float64)
    centre, goal_centre = rigid.mean(axis=1, keepdims=True), goal.mean(axis=0)
    rigid -= centre
    u, spread, vt = np.linalg.svd(rigid.transpose(0, 2, 1) @ (goal - goal_centre))
    handedness = np.sign(np.linalg.det(u @ vt))
    u[:, :, 2] *= handedness[:, None]
    spread[:, 2] *= handedness
    rotation = u @ vt  # its columns are the head's axes, seen from the camera
    scale = spread.sum(axis=1) / np.square(rigid).sum(axis=(1, 2))
    linear = scale[:, None, None] * rotation
    points = (pixels @ linear + (goal_centre - centre @ linear)).astype(np.float32)

    roll = np.arctan2(rotation[:, 1, 0], rotation[:, 0, 0])
    yaw = np.arcsin(np.clip(rotation[:, 2, 0], -1, 1))
    pitch = np.arctan2(-rotation[:, 2, 1], rotation[:, 2, 2])
    return Aligned(points, np.degrees(np.stack([yaw, pitch, roll], axis=1)), 1 / scale)


def mirror(points: np.ndarray) -> np.ndarray:
    """(..., 478, 3) as a mirror would show them: reflected in x, with left and right points swapped."""
    return points[..., canonical_head().twins, :] * np.array([-1, 1, 1], np.float32)


def complete(points: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """(faces, 478, 3) from the landmarks `ids` alone. The others are NaN."""
    full = np.full((len(points), POINTS, 3), np.nan, np.float32)
    full[:, ids] = points
    return full
