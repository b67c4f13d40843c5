"""Turns clips into the windows that the network trains on."""

import itertools
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from smilestream.face.align import align
from smilestream.face.tracked import one_face
from smilestream.networks.models import Models
from smilestream.signals.catalogue import COLUMN
from smilestream.signals.history import SLACK_S, History
from smilestream.smile.stream import Followers
from smilestream.smile.windows import Window, as_arrays, samples
from smilestream.training.meshsmilenet.clips import Clip
from smilestream.training.meshsmilenet.lessons import Lessons, make_lessons
from smilestream.training.meshsmilenet.model import Config
from smilestream.training.meshsmilenet.recipes import Recipe
from smilestream.training.meshsmilenet.variants import vary
from smilestream.video.gaps import is_gap


@dataclass(frozen=True)
class Example:
    clip: Clip
    windows: list[Window]  # for a model with lessons, only those of the clip as it is
    lessons: Lessons | None = None


def as_inputs(windows: Sequence[Window]) -> list[torch.Tensor]:
    return [torch.from_numpy(array) for array in as_arrays(windows)]


def make_examples(clips: list[Clip], recipe: Recipe) -> list[Example]:
    """One for each clip that has a window. A clip's windows don't depend on the other clips."""
    usable = (clip for clip in clips if len(clip.time_s) and (recipe.config.motion or clip.spontaneous is not None))
    return [example for clip in usable if (example := _example(clip, recipe))]


def _example(clip: Clip, recipe: Recipe) -> Example | None:
    track, random = _longest_stretch(clip), np.random.default_rng([recipe.seed, zlib.crc32(clip.name.encode())])
    if recipe.config.motion:
        cut = partial(movement_windows if clip.spontaneous is None else smile_windows, recipe=recipe)
        lessons = make_lessons(track, recipe, cut, random)
        return Example(clip, cut(track), lessons) if lessons else None
    if recipe.variants:
        variants = [track, *(vary(track, random) for _ in range(recipe.variants - 1))]
        windows = [window for variant in variants for window in smile_windows(variant, recipe)]
    else:
        windows = consecutive_windows(track, recipe.config)
    return Example(clip, windows) if windows else None


def _longest_stretch(clip: Clip) -> Clip:
    stretches = np.split(np.arange(len(clip.time_s)), np.flatnonzero(list(map(is_gap, np.diff(clip.time_s)))) + 1)
    kept = max(stretches, key=len)
    return replace(clip, time_s=clip.time_s[kept], points=clip.points[kept])


def smile_windows(clip: Clip, recipe: Recipe) -> list[Window]:
    """The windows that the stream would rest its verdicts on."""
    followers = Followers(Models(), recipe.contract)
    endings = [*followers.push(one_face(clip.time_s, clip.points)).endings, followers.finish()]
    return [window for ending in itertools.chain(*endings) for window in ending.windows]


def movement_windows(clip: Clip, recipe: Recipe) -> list[Window]:
    """For a clip without a smile: the window around its fastest movement."""
    config, timing, time_s = recipe.config, recipe.config.timing, clip.time_s
    rows = Followers(Models(), recipe.contract).push(one_face(time_s, clip.points)).rows
    mesh = _history(time_s, align(clip.points).points[:, config.landmark_ids])
    signals = _history(time_s, rows[:, [COLUMN[name] for name in config.markers.names]])
    rise_s = time_s[np.abs(mesh.at(time_s + 0.2) - mesh.at(time_s - 0.2)).sum(axis=(1, 2)).argmax()]
    end_s = min(rise_s + timing.horizon_s, time_s[-1])
    frames, markers = (
        samples(history, timing.signal_rate_hz, timing.signal_samples, end_s, rise_s - timing.lead_s)
        for history in (mesh, signals)
    )
    return [Window(frames, markers, end_s - rise_s)]


def _history(time_s: np.ndarray, rows: np.ndarray) -> History:
    history = History(rows.shape[1:], math.inf)
    for now_s, row in zip(time_s.tolist(), rows, strict=True):
        history.append(now_s, row)
    return history


def consecutive_windows(clip: Clip, config: Config) -> list[Window]:
    """Every run of 16 frames at the model's rate, as the paper has it; one padded window if the clip is shorter."""
    timing, mesh = config.timing, _history(clip.time_s, align(clip.points).points[:, config.landmark_ids])
    last = math.floor((mesh.now_s + SLACK_S - mesh.first_s) * timing.rate_hz)
    steps = samples(
        mesh, timing.rate_hz, max(last + 1, timing.window), mesh.first_s + last / timing.rate_hz, mesh.first_s
    )
    runs = np.moveaxis(sliding_window_view(steps, timing.window, axis=0), -1, 1)
    return [Window(frames, np.zeros((0, 0), np.float32), 0.0) for frames in runs]
