"""Turns clips into the windows that the network trains on."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from smilestream.face.align import align, mirror
from smilestream.face.measures import measure
from smilestream.networks.models import Models
from smilestream.smile.episodes import EpisodeFinder, Moment
from smilestream.smile.markers import markers
from smilestream.smile.ring import Resampler, Ring
from smilestream.smile.windows import WINDOW, Window, WindowStream
from smilestream.training.meshsmilenet.clips import Clip
from smilestream.training.meshsmilenet.model import Config
from smilestream.training.meshsmilenet.recipes import Recipe
from smilestream.video.frame import MAX_GAP_S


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
    stretches = np.split(np.arange(len(clip.time_s)), np.flatnonzero(np.diff(clip.time_s) > MAX_GAP_S) + 1)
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
    # The stream's grid of samples falls anywhere in a real smile.
    time_s = np.concatenate([[-random.uniform(0.01, 0.2)], time_s])
    return replace(clip, time_s=time_s, points=np.concatenate([points[:1], points]))


def smile_windows(clip: Clip, recipe: Recipe) -> list[Window]:
    """The windows that the stream would rest its verdicts on."""
    aligned = align(clip.points)
    measures, (strength,) = measure(aligned), Models()["smile_strength"](aligned.points)
    rows, points = markers(aligned.points, measures, strength), aligned.points[:, recipe.config.landmark_ids]
    finder, stream = EpisodeFinder(), WindowStream(recipe.config.timing, points.shape[1:])
    smiles: dict[float, list[Window]] = {}
    for i, time_s in enumerate(clip.time_s.tolist()):
        moment = Moment(time_s, float(strength[i]), measures[i])
        finder.add(moment)
        window = stream.advance(moment, rows[i], stream.resample(time_s, points[i]), finder.episode)
        if window and finder.episode:
            smiles.setdefault(finder.episode.first_smiling_s, []).append(window)
    return [window for windows in smiles.values() for window in windows[-recipe.averaged :]]


def consecutive_windows(clip: Clip, config: Config) -> list[Window]:
    """Every run of 16 frames at the model's rate, as the paper has it; one padded window if the clip is shorter."""
    points = align(clip.points).points[:, config.landmark_ids]
    resampler = Resampler(config.rate_hz)
    samples = [
        sample
        for time_s, frame in zip(clip.time_s.tolist(), points, strict=True)
        for sample in resampler.push(time_s, frame)
    ]
    if len(samples) < WINDOW:
        ring = Ring(WINDOW, points.shape[1:], config.rate_hz)
        for sample in samples:
            ring.push(*sample)
        frames = ring.window()
    else:
        frames = np.stack([frame for _, frame in samples])
    return [
        Window(frames[start : start + WINDOW], np.zeros((0, 0), np.float32), 0.0)
        for start in range(len(frames) - WINDOW + 1)
    ]
