"""The many windows that one clip gives the teacher to judge and the network to learn from."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from smilestream.smile.windows import Window, as_arrays
from smilestream.training.meshsmilenet.clips import Clip
from smilestream.training.meshsmilenet.model import Config
from smilestream.training.meshsmilenet.recipes import Recipe
from smilestream.training.meshsmilenet.teacher import Statistics
from smilestream.training.meshsmilenet.variants import move, speak, vary

_COPY_WEIGHT = 0.3  # any more, and the teacher gives up what only a good picture shows
_SPOKEN_EVERY = 3
_OTHER_VARIANTS = 3


@dataclass(frozen=True)
class Lessons:
    """Parallel arrays, with a row for each window."""

    steps: Tensor  # in half precision: they are most of training's memory
    since_rise_s: Tensor
    statistics: list[np.ndarray]  # what the teacher judges, for each of its models
    weights: np.ndarray  # with which the teacher learns the clip's label from it


class _Take(NamedTuple):
    clip: Clip
    weight: float = 0.0
    spoken: bool = False  # whether it is also shown with speech, and then judged as without


def make_lessons(
    clip: Clip, recipe: Recipe, cut: Callable[[Clip], list[Window]], random: np.random.Generator
) -> Lessons | None:
    """`cut` gives a variant's windows."""
    shown: list[Window] = []
    judged, weights = [], []  # the first is a row of `shown`
    for take in _takes(clip, recipe, random):
        for window in (usable := [window for window in cut(take.clip) if not window.withheld]):
            judged.append(len(shown))
            shown.append(window)
            weights.append(take.weight)
        if take.spoken and len(usable) == 1:
            spoken = [window for window in cut(speak(take.clip, random)) if not window.withheld]
            judged += judged[-1:] * len(spoken)
            shown += spoken
            weights += [0.0] * len(spoken)
    if not shown:
        return None
    frames, markers, since_rise_s = map(torch.from_numpy, as_arrays(shown))
    statistics = _statistics(recipe.config)
    steps = statistics.motion(frames, markers, since_rise_s)
    blocks = [block[judged].numpy() for block in statistics(steps, markers, since_rise_s)]
    return Lessons(steps.half().contiguous(), since_rise_s, blocks, np.array(weights))


def _takes(clip: Clip, recipe: Recipe, random: np.random.Generator) -> Iterator[_Take]:
    if clip.spontaneous is None:
        yield from (_Take(vary(clip, random)) for _ in range(_OTHER_VARIANTS))
        return
    copies = [replace(clip, time_s=time_s, points=points) for time_s, points in clip.copies if len(time_s) > 1]
    yield _Take(clip, 1.0, spoken=True)
    yield from (_Take(vary(clip, random), 1.0) for _ in range(recipe.variants - 1))
    yield from (_Take(copy, _COPY_WEIGHT) for copy in copies)
    sources = itertools.cycle([source for copy in copies or [clip] for source in (clip, copy)])
    for number in range(recipe.moved):
        yield _Take(vary(move(next(sources), random), random), spoken=number % _SPOKEN_EVERY == 0)


_statistics: Callable[[Config], Statistics] = cache(Statistics)
