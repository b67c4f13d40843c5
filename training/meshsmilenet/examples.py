"""Turns clips into the windows that the network trains on."""

import itertools
import math
import zlib
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from smilestream.face.align import align, mirror
from smilestream.face.tracked import one_face
from smilestream.networks.models import Models
from smilestream.signals.history import SLACK_S, History
from smilestream.smile.stream import Followers
from smilestream.smile.windows import Window, samples
from smilestream.training.meshsmilenet.clips import Clip
from smilestream.training.meshsmilenet.model import Config
from smilestream.training.meshsmilenet.recipes import Recipe
from smilestream.video.gaps import is_gap


@dataclass(frozen=True)
class Example:
    """A clip's windows. An epoch draws one of them."""

    clip: Clip
    windows: list[Window]


def make_examples(clips: list[Clip], recipe: Recipe) -> list[Example]:
    """One for each clip that has a window. A clip's windows don't depend on the other clips."""
    examples = []
    for clip in clips:
        if not len(clip.time_s):
            continue
        track = _longest_stretch(clip)
        if recipe.variants:
            random = np.random.default_rng([recipe.seed, zlib.crc32(clip.name.encode())])
            variants = [track, *(vary(track, random) for _ in range(recipe.variants - 1))]
            windows = [window for variant in variants for window in smile_windows(variant, recipe)]
        else:
            windows = consecutive_windows(track, recipe.config)
        if windows:
            examples.append(Example(clip, windows))
    return examples


def _longest_stretch(clip: Clip) -> Clip:
    stretches = np.split(np.arange(len(clip.time_s)), np.flatnonzero(list(map(is_gap, np.diff(clip.time_s)))) + 1)
    kept = max(stretches, key=len)
    return replace(clip, time_s=clip.time_s[kept], points=clip.points[kept])


def vary(clip: Clip, random: np.random.Generator) -> Clip:
    """The same smile as another recording might show it."""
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


def smile_windows(clip: Clip, recipe: Recipe) -> list[Window]:
    """The windows that the stream would rest its verdicts on."""
    followers = Followers(Models(), recipe.contract)
    endings = [*followers.push(one_face(clip.time_s, clip.points)).endings, followers.finish()]
    return [window for ending in itertools.chain(*endings) for window in ending.windows]


def consecutive_windows(clip: Clip, config: Config) -> list[Window]:
    """Every run of 16 frames at the model's rate, as the paper has it; one padded window if the clip is shorter."""
    timing, mesh = config.timing, History((len(config.landmark_ids), 3), math.inf)
    for time_s, points in zip(clip.time_s.tolist(), align(clip.points).points[:, config.landmark_ids], strict=True):
        mesh.append(time_s, points)
    last = math.floor((mesh.now_s + SLACK_S - mesh.first_s) * timing.rate_hz)
    steps = samples(mesh, timing.rate_hz, max(last + 1, timing.window), mesh.first_s, last, mesh.first_s)
    runs = np.moveaxis(sliding_window_view(steps, timing.window, axis=0), -1, 1)
    return [Window(frames, np.zeros((0, 0), np.float32), 0.0) for frames in runs]
