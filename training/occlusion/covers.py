"""Things in front of a face. Each is a picture and its opacity, for a face whose size is given by its iod."""

import cv2
import numpy as np
from numpy.random import Generator

from smilestream.training.occlusion.textures import blur, noise, texture

Cover = tuple[np.ndarray, np.ndarray]  # (side, side, 3) and (side, side, 1)


def _direction(angle: float) -> np.ndarray:
    return np.array([np.cos(angle), np.sin(angle)])


def _filled(outline: np.ndarray, side: int) -> np.ndarray:
    opacity = cv2.fillPoly(np.zeros((side, side), np.uint8), [outline.round().astype(np.int32)], 255, cv2.LINE_AA)
    return np.asarray(opacity, np.float32)[..., None] / 255


def cloth(random: Generator, side: int, at: np.ndarray, iod: float) -> Cover:
    """A mask or a scarf, whose upper edge passes near `at`."""
    x = np.linspace(-1, 1, 15) * random.uniform(0.5, 1.5)
    top = random.uniform(-0.1, 0.5) * x**2 + random.normal(0, 0.12) * x + random.normal(0, 0.015, len(x))
    bottom = top + random.uniform(0.6, 2)
    outline = np.concatenate([np.c_[x, top], np.c_[x, bottom][::-1]])
    return texture(random, side), _filled(at + iod * outline, side)


def thing(random: Generator, side: int, at: np.ndarray, iod: float) -> Cover:
    """A cup, a phone, a microphone or a sheet of paper, around `at`."""
    angles = np.linspace(0, 2 * np.pi, random.choice([4, 4, 5, 24, 24]), endpoint=False) + np.pi / 4
    outline = np.c_[np.cos(angles), np.sin(angles)] * random.uniform(0.2, 0.9, 2)
    along = _direction(random.choice([0, random.uniform(0, np.pi)]))
    outline = at + iod * outline @ np.array([along, along[::-1] * (-1, 1)])
    image = texture(random, side)
    if random.random() < 0.3:  # a rim
        cv2.polylines(image, [outline.astype(np.int32)], True, [random.random()] * 3, int(random.integers(2, 9)))
    return image, _filled(outline, side)


def hand(random: Generator, side: int, at: np.ndarray, iod: float, skin: np.ndarray) -> Cover:
    """Fingers as lit, bent cylinders, which pass near `at`."""
    heading = random.normal(-np.pi / 2, 0.9)
    across, radius = _direction(heading + np.pi / 2), iod * random.uniform(0.075, 0.13)
    light = np.array([*random.normal((0, -0.3), 0.4), 1.0])
    light /= np.linalg.norm(light)
    skin = skin * np.exp(random.normal(0.03, 0.15) + random.normal(0, 0.03, 3))
    ambient, spread, bend = random.uniform(0.3, 0.85), random.exponential(0.06), random.normal(0, 0.35)
    count = random.choice([1, 2, 3, 4, 4, 4, 4, 4])
    base = at - iod * random.uniform(0.1, 1.1) * _direction(heading)
    image, opacity = np.zeros((side, side, 3), np.float32), np.zeros((side, side, 1), np.float32)

    def add(joints: np.ndarray, radius: float, nail: bool) -> None:
        nonlocal image, opacity
        axis = cv2.polylines(np.full((side, side), 255, np.uint8), [joints.round().astype(np.int32)], False, 0)
        distance = blur(np.minimum(cv2.distanceTransform(axis, cv2.DIST_L2, 5), side), 1.0)
        out = np.minimum(distance / radius, 1)
        slope_x, slope_y = (cv2.Sobel(distance, -1, *d, scale=1 / 8) * out for d in ((1, 0), (0, 1)))
        lit = np.maximum(slope_x * light[0] + slope_y * light[1] + np.sqrt(1 - out**2) * light[2], 0)[..., None]
        # Skin in shadow is redder than skin in light.
        surface = np.asarray(skin * (ambient + (1.1 - ambient) * lit) ** np.array([0.9, 1.05, 1.1]), np.float32)
        marks, tip = np.zeros((side, side), np.uint8), joints[-1] - joints[-2]
        turn = np.degrees(np.arctan2(tip[1], tip[0]))
        for x, y in joints[1:-1].repeat(3, axis=0) + random.normal(0, radius / 4, (3 * len(joints) - 6, 2)):
            cv2.ellipse(marks, (int(x), int(y)), (int(radius / 4), int(0.6 * radius)), turn, -80, 80, 255)
        surface *= 1 - random.uniform(0, 0.3) * blur(np.asarray(marks, np.float32)[..., None] / 255, 0.7)
        if nail:
            paint = np.clip(skin * (1.1, 1.05, 1.1) if random.random() < 0.8 else random.random(3), 0, 1)
            size = int(0.75 * radius), int(0.55 * radius)
            cv2.ellipse(surface, joints[-1].astype(int).tolist(), size, turn, 0, 360, paint.tolist(), -1)
        own = np.clip(radius - distance + 0.5, 0, 1)[..., None].astype(np.float32)
        image *= 1 - (1 - ambient) * blur(own, 2.0)
        image, opacity = image + own * (surface - image), np.maximum(opacity, own)

    if count > 2:
        add(base - iod * np.array([[1.2], [0.15]]) * _direction(heading), count * radius, nail=False)
    for finger in random.permutation(count) - (count - 1) / 2:
        angles = heading + finger * spread + random.normal(0, 0.04) + bend * np.arange(-1, 2)
        lengths = iod * (1 - 0.1 * abs(finger)) * random.uniform(0.8, 1.15) * np.array([0.45, 0.3, 0.2])
        steps = np.cumsum([np.zeros(2), *(lengths[:, None] * _direction(angles).T)], axis=0)
        add(base + 1.8 * radius * finger * across + steps, radius * random.uniform(0.9, 1.05), random.random() < 0.7)
    return image * (1 + 0.025 * noise(random, side, 10, 3) + 0.03 * noise(random, side, 24)), opacity


def edge(random: Generator, image: np.ndarray, at: np.ndarray) -> Cover:
    """The frame's edge at `at`, past which a crop repeats the last pixels."""
    side, (x, y) = len(image), np.clip(at.astype(int), 1, len(image) - 2)
    opacity, steps = np.zeros((side, side, 1), np.float32), np.arange(side)
    if random.random() < 0.7:
        opacity[y:] = 1
        return image[np.minimum(steps, y)], opacity
    opacity[:, x:] = 1
    return image[:, np.minimum(steps, x)], opacity
