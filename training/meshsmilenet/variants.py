"""The same smile as another recording, another face or a talking person might show it."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.spatial.transform import Rotation

from smilestream.face import topology as t
from smilestream.face.align import align, canonical_head, mirror
from smilestream.training.meshsmilenet.clips import Clip


def vary(clip: Clip, random: np.random.Generator) -> Clip:
    """Mirrored, a little faster or slower, with an end, at fewer frames a second, and noisy."""
    time_s, points = clip.time_s - clip.time_s[0], clip.points
    if random.random() < 0.5:
        points = mirror(points)
    time_s = time_s * np.exp(random.uniform(-0.12, 0.12))
    if random.random() < 0.35 and len(time_s) > 1:  # a smile that ends
        time_s = np.concatenate([time_s, 2 * time_s[-1] - time_s[-2::-1]])
        points = np.concatenate([points, points[-2::-1]])
    if random.random() < 0.35:  # a slower camera
        kept = np.unique(np.floor(time_s * random.uniform(10, 20) + random.random()), return_index=True)[1]
        time_s, points = time_s[kept], points[kept]
    noise_px = align(points[:1]).iod_px[0] * random.uniform(0, 0.002)
    points = points + np.float32(noise_px) * random.standard_normal(points.shape, np.float32)
    return replace(clip, time_s=time_s, points=points)


def move(clip: Clip, random: np.random.Generator) -> Clip:
    """On another face, which may lie as far beyond the mean face; weaker or stronger; and at another pace.

    That may well change what kind of smile it is, so only a teacher can label it.
    """
    aligned = align(clip.points).points
    gain, pace = np.exp(random.uniform(-0.3, 0.3, 2))
    other_face = random.uniform(0, 1) * random.uniform(0.5, 2) * (canonical_head().points - aligned[0])
    shift = other_face + (gain - 1) * (aligned - aligned[0])
    return replace(clip, time_s=pace * clip.time_s, points=_displaced(clip.points, aligned, shift))


def speak(clip: Clip, random: np.random.Generator) -> Clip:
    """With syllables at 3 to 7 Hz on the lips and jaw, in phrases, and the nods that go with them."""
    time_s, aligned = clip.time_s - clip.time_s[0], align(clip.points).points

    def wave(rate_hz: float, low: float = -1) -> np.ndarray:
        """Peaks of up to 1 at about this rate, with troughs of down to `low`."""
        count = 2 * int(rate_hz * time_s[-1] + 4)
        knots = np.cumsum(random.uniform(0.3, 0.7, count)) / rate_hz
        heights = random.uniform(0.2, 1, count) * np.resize(random.permutation([1, low]), count)
        return PchipInterpolator(knots - knots[1], heights)(time_s)

    rate_hz, effort = random.uniform(3, 7), np.exp(random.uniform(-1.4, 0))
    talking = effort * np.clip(4 * wave(0.4) + random.uniform(0, 5), 0, 1)
    jaw = 0.13 * talking * wave(rate_hz, -0.6)
    lips = 0.6 * jaw + 0.05 * talking * wave(rate_hz)
    gap = np.maximum(aligned[:, t.LOWER_LIP_INNER, 1] - aligned[:, t.UPPER_LIP_INNER, 1], 0)
    shut = np.minimum(gap / np.maximum(-jaw - lips, 1e-9), 1)  # lips can't pass through each other
    amounts = np.column_stack([shut * jaw, shut * lips, 0.2 * talking * wave(rate_hz / 2, -0.3)])
    shift = np.tensordot(amounts, _speech_shapes(), 1)
    for _ in range(6):  # nobody's speech is just those three shapes
        shift += np.multiply.outer(talking * wave(rate_hz * random.uniform(0.2, 1)), _pull(random))
    points = _displaced(clip.points, aligned, shift)

    turns = np.column_stack(
        [most_deg * random.random() * talking * wave(random.uniform(0.7, 3)) for most_deg in (6, 4, 3)]
    )
    centre = points.mean(axis=1, keepdims=True)
    turned = (points - centre) @ Rotation.from_rotvec(turns, degrees=True).as_matrix() + centre
    return replace(clip, points=turned.astype(np.float32))


def _speech_shapes() -> np.ndarray:
    """(3, 478, 3): the jaw dropping by an iod, the lips parting by one, and the mouth rounding to nothing."""
    head = canonical_head().points
    x, below = head[:, 0], head[:, 1] - head[t.UPPER_LIP_INNER, 1]
    middle = np.clip(1 - (x / head[t.LEFT_CORNER, 0]) ** 2, 0, 1)
    side = np.tanh(below / 0.08)  # -1 moves with the skull, and 1 with the jaw
    side[t.INNER_UPPER_LIP + t.OUTER_UPPER_LIP] = -np.sqrt(middle[t.INNER_UPPER_LIP + t.OUTER_UPPER_LIP])
    side[t.INNER_LOWER_LIP + t.OUTER_LOWER_LIP] = np.sqrt(middle[t.INNER_LOWER_LIP + t.OUTER_LOWER_LIP])
    near = np.exp(-((x / 0.55) ** 4) - (below / 0.28) ** 2)
    shapes = np.zeros((3, *head.shape), np.float32)
    shapes[0, :, 1], shapes[0, :, 2] = (1 + side) / 2, 0.15 * (1 + side)
    shapes[1, :, 1] = near * middle * (0.15 + side / 2)
    shapes[2] = near[:, None] * np.column_stack([-x, 0.4 * below + 0.15 * (1 - middle), -0.2 * middle])
    return shapes


def _pull(random: np.random.Generator) -> np.ndarray:
    """(478, 3): a patch of skin, most often near the lips, and its twin, pulled a little in some direction."""
    head = canonical_head().points
    centre = head[random.choice([*t.OUTER_LIPS, *3 * [t.LEFT_CORNER, t.LEFT_CHEEK], *t.LEFT_BROW])]
    near = np.exp(-np.square(head - centre)[:, :2].sum(axis=1) / random.uniform(0.1, 0.3) ** 2)
    pull = np.outer(near, random.normal(0, 0.015, 3))
    return pull + random.uniform(0.6, 1) * mirror(pull)


def _displaced(pixels: np.ndarray, aligned: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """`shift` is in the head's frame. The head keeps its place and pose."""
    own, seen = (points[:, t.RIGID] - points[:, t.RIGID].mean(axis=1, keepdims=True) for points in (aligned, pixels))
    return (pixels + shift @ (np.linalg.pinv(own) @ seen)).astype(np.float32)
