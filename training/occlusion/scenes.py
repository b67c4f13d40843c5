"""Turns PEDFE's faces into pictures of mouths, with and without something in front, as many cameras would show them."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from smilestream.face import topology as t
from smilestream.face.landmarker import OnnxLandmarker
from smilestream.face.region import Region, transform
from smilestream.face.tracker import FaceTracker
from smilestream.face.visibility import CROP_PX, mouth_region
from smilestream.networks.models import Models
from smilestream.training.occlusion import covers
from smilestream.training.occlusion.textures import blur, colour, noise, ramp, texture
from smilestream.usage.settings import Settings
from smilestream.video.frame import Frame
from smilestream.video.reader import open_video

SIDE = 176
MAP = 4  # cells across the map of what is covered
_FRAMES_OF_A_CLIP = 8
_LIPS = t.OUTER_LIPS + t.INNER_LIPS


@dataclass(frozen=True)
class Portrait:
    image: np.ndarray  # (SIDE, SIDE, 3) bytes
    xy: np.ndarray  # (478, 2)


def portraits(path: Path) -> list[Portrait]:
    """A few frames of a clip, spread over its length."""
    with open_video(path) as video:
        seen = [one for batch in FaceTracker(Settings(), Models()).batches(video) for one in batch if one.ids]
    found = []
    for tracked in seen[:: max(1, len(seen) // _FRAMES_OF_A_CLIP)]:
        xy = np.ascontiguousarray(tracked.points[0, :, :2])
        region = Region.around(xy)
        to_frame = replace(region, side=0.9 * region.side).to_frame(SIDE)
        found.append(Portrait(tracked.frame.crop(to_frame, SIDE), transform(xy, cv2.invertAffineTransform(to_frame))))
    return found


def scenes(faces: list[Portrait], count: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Crops as the tracker would cut them, the share of each one's lips that is covered, and maps of the covers."""
    random, landmarker = np.random.default_rng(seed), OnnxLandmarker(Models(), 1)
    crops: list[np.ndarray] = []
    shares, maps = [], []
    while len(crops) < count:
        image, xy = _varied(random, faces[random.integers(len(faces))])
        image, opacity = _covered(random, image, xy)
        frame = Frame(_filmed(random, image), 0)
        # The mesh runs on the covered face, because where it then puts the lips decides what the crop shows.
        for sighting in landmarker.fit(frame, [Region.around(xy)]):
            to_frame = mouth_region(sighting.region, landmarker.refine([sighting])[0]).to_frame(CROP_PX)
            crops.append(frame.crop(to_frame, CROP_PX))
            x, y = np.clip(xy[_LIPS].round().astype(int), 0, SIDE - 1).T
            shares.append(opacity[y, x].mean())
            cover = Frame((255 * opacity).astype(np.uint8).repeat(3, axis=2), 0).crop(to_frame, CROP_PX)
            maps.append(cv2.resize(cover[..., 0], (MAP, MAP), interpolation=cv2.INTER_AREA))
    return np.array(crops), np.array(shares, np.float32), np.array(maps, np.float32) / 255


def _area(outline: np.ndarray, softness: float) -> np.ndarray:
    return blur(cv2.fillPoly(np.zeros((SIDE, SIDE, 1), np.float32), [outline.round().astype(np.int32)], 1), softness)


def _skin(image: np.ndarray, xy: np.ndarray) -> np.ndarray:
    x, y = np.clip(xy[[t.LEFT_CHEEK, t.RIGHT_CHEEK, t.NOSE_TIP, t.FOREHEAD]].astype(int), 0, SIDE - 1).T
    return np.median(image[y, x], axis=0)


def _varied(random: Generator, face: Portrait) -> tuple[np.ndarray, np.ndarray]:
    """Other proportions, surroundings, lips, skin and facial hair. None of it hides the mouth."""
    linear = np.eye(2) + random.normal(0, 0.06, (2, 2))
    matrix = np.c_[linear, (np.eye(2) - linear) @ (SIDE / 2, SIDE / 2)]
    image, xy = (
        np.asarray(cv2.warpAffine(face.image, matrix, (SIDE, SIDE)), np.float32) / 255,
        transform(face.xy, matrix),
    )
    outer, inner = xy[t.OUTER_LIPS], xy[t.INNER_LIPS]
    if random.random() < 0.8:  # PEDFE's faces are cut out on black
        behind = texture(random, SIDE) if random.random() < 0.5 else _skin(image, xy) * random.uniform(0.4, 1)
        outside = np.asarray(image.max(axis=2, keepdims=True) < 0.04, np.float32) * (1 - _area(outer, 1))
        image += blur(cv2.dilate(outside, np.ones((3, 3))), 1.2)[..., None] * (behind - image)
    if random.random() < 0.35:
        lips = np.clip(_area(outer, 0.8) - _area(inner, 0.8), 0, 1)
        image *= 1 + lips * (np.exp(random.normal((0.05, -0.2, -0.15), 0.12) * random.uniform(-0.7, 2.5)) - 1)
    if random.random() < 0.3:
        image = _bearded(random, image, xy)
    if random.random() < 0.35:  # darker skin, beside teeth that stay white
        darker = (
            np.maximum(image, 0) ** random.uniform(1, 1.7)
            * random.uniform(0.45, 0.9)
            * np.exp(random.normal(0, 0.05, 3))
        )
        image += (1 - _area(inner, 1)) * (darker - image)
    return np.asarray(image, np.float32), xy


def _bearded(random: Generator, image: np.ndarray, xy: np.ndarray) -> np.ndarray:
    mouth, nose, chin = xy[t.OUTER_LIPS].mean(axis=0), xy[t.NOSE_BASE], xy[t.CHIN]
    angles, width = np.linspace(0, 2 * np.pi, 20), np.ptp(xy[t.OUTER_LIPS, 0]) * random.uniform(0.55, 1.3)
    bottom = random.choice([mouth[1], chin[1], chin[1] + 15])
    outline = np.c_[mouth[0] + width * np.cos(angles), (nose[1] + bottom + (bottom - nose[1]) * np.sin(angles)) / 2]
    lips = mouth + (xy[t.OUTER_LIPS] - mouth) * (1.05, random.uniform(0.8, 1.2)) + (0, 1)
    hairs = cv2.blur(noise(random, SIDE, random.uniform(60, SIDE)), (1, int(random.integers(1, 6))))[..., None]
    density = _area(outline, 2.5) * (1 - _area(lips, 1.2)) * np.clip(random.uniform(0.3, 1.1) + 0.3 * hairs, 0, 1)
    shade = random.choice([0.05, 0.1, 0.25, 0.7]) * (1 - random.uniform(0, 0.25) * np.arange(3))
    return image + density * (shade * (1 + 0.25 * hairs) - image)


def _covered(random: Generator, image: np.ndarray, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Many covers miss the lips, so that a hand on the chin or a scarf below it doesn't count."""
    mouth, iod = xy[t.OUTER_LIPS].mean(axis=0), float(np.linalg.norm(xy[t.LEFT_EYE_OUTER] - xy[t.RIGHT_EYE_OUTER]))
    kind, at = random.random(), mouth + iod * random.normal((0, 0.1), 0.33)
    if kind < 0.3:
        return image, np.zeros((SIDE, SIDE, 1), np.float32)
    if kind < 0.7:
        cover, opacity = covers.hand(random, SIDE, at, iod, _skin(image, xy))
    elif kind < 0.83:
        cover, opacity = covers.cloth(random, SIDE, mouth + iod * random.uniform((-0.1, -0.7), (0.1, 0.4)), iod)
    elif kind < 0.96:
        cover, opacity = covers.thing(random, SIDE, at, iod)
    else:
        cover, opacity = covers.edge(random, image, mouth + iod * random.uniform(-0.35, 0.4, 2))
        return cover, opacity
    shadow = np.roll(blur(opacity, random.uniform(1, 4)), random.integers(-3, 4, 2).tolist(), axis=(0, 1))
    softness = random.uniform(0.4, 1.0) if random.random() < 0.85 else random.uniform(1, 3)
    image = image * (1 - random.uniform(0, 0.7) * shadow)
    return image * (1 - blur(opacity, softness)) + blur(np.asarray(cover * opacity, np.float32), softness), opacity


def _filmed(random: Generator, image: np.ndarray) -> np.ndarray:
    """Light, lens, sensor and compression."""
    image = np.clip(image, 0, 1) * np.exp(random.normal(0, 0.9) * ramp(random, SIDE) + 0.1 * noise(random, SIDE, 4))
    if random.random() < 0.2:  # a shadow with an edge
        across = ramp(random, SIDE) + 0.05 * noise(random, SIDE, 5) + random.normal(0, 0.15)
        image = image * (1 - random.uniform(0.3, 0.85) * np.clip(across * random.uniform(4, 15), 0, 1))
    grey = image.mean(axis=2, keepdims=True)
    image = grey + (image - grey) * (0 if random.random() < 0.08 else random.uniform(0.3, 1.5))
    exposure = (0.45 / (grey[SIDE // 4 : -SIDE // 4, SIDE // 4 : -SIDE // 4].mean() + 0.01)) ** 0.8
    gains = exposure * np.exp(random.normal(0, 0.3) + random.normal(0, 0.08, 3))
    if random.random() < 0.15:  # a flash
        gains *= random.uniform(1.3, 2.2)
    image = np.clip(image * gains, 0, 1) ** random.uniform(0.7, 1.4)
    image = np.asarray(image + random.exponential(0.06) * (colour(random) - image), np.float32)
    side = SIDE if random.random() < 0.4 else int(random.uniform(50, SIDE))
    small: np.ndarray = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
    small += random.uniform(-0.5, 1.2) * (small - blur(small, 1.0))
    small += random.exponential(0.008) * random.standard_normal((side, side, random.choice([1, 3])), np.float32)
    _, coded = cv2.imencode(
        ".jpg",
        np.asarray(255 * np.clip(small, 0, 1), np.uint8),
        [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(35, 98))],
    )
    return cv2.resize(np.asarray(cv2.imdecode(coded, cv2.IMREAD_COLOR)), (SIDE, SIDE))
