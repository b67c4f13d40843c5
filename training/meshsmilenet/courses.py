"""What a network learns from: the clips' labels, or a teacher's judgement of many more windows."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from smilestream.training.meshsmilenet.dynamics import TARGET_LOGIT
from smilestream.training.meshsmilenet.examples import Example, as_inputs
from smilestream.training.meshsmilenet.model import MeshSmileNet
from smilestream.training.meshsmilenet.recipes import Recipe
from smilestream.training.meshsmilenet.student import Student
from smilestream.training.meshsmilenet.teacher import teach

_NOISE = 0.3  # standard deviations, on every input of a window


class Labelled:
    """An epoch draws one window of each clip. `weights` make the classes count alike."""

    def __init__(self, model: MeshSmileNet, examples: Sequence[Example], weights: Tensor, recipe: Recipe) -> None:
        self._model, self._examples, self._weights, self._swap = model, examples, weights, recipe.face_swap
        self._labels = labels = torch.tensor([float(bool(example.clip.spontaneous)) for example in examples])
        people = defaultdict(list)
        for example in examples:
            people[example.clip.subject].append(example.windows[0].frames.mean(axis=0))
        self._faces = torch.from_numpy(np.stack([np.mean(faces, axis=0) for faces in people.values()]))
        # The two branches are trained apart: together, the mesh would memorise what the markers get wrong.
        if dynamics := model.head.dynamics:
            statistics = torch.cat([dynamics.statistics(*as_inputs(example.windows)[1:]) for example in examples])
            counts = torch.tensor([len(example.windows) for example in examples])
            each = labels.repeat_interleave(counts), (weights / counts).repeat_interleave(counts)
            dynamics.fit(statistics, *each, recipe.marker_penalty)

    def __len__(self) -> int:
        return len(self._examples)

    def loss(self, rows: np.ndarray, random: np.random.Generator, where: torch.device) -> Tensor:
        choices = (self._examples[row].windows for row in rows)
        frames = as_inputs([windows[random.integers(len(windows))] for windows in choices])[0]
        a, b = random.integers(len(self._faces), size=(2, len(rows))).tolist()
        frames = frames + self._swap * (self._faces[a] - self._faces[b])[:, None]
        logits = self._model.head.trajectories(self._model.encode(frames.to(where))).float()
        return F.binary_cross_entropy_with_logits(logits, self._labels[rows].to(where), self._weights[rows].to(where))


class Distilled:
    """An epoch has every lesson once. For a model that has been trained before, the teacher learns what it misses."""

    def __init__(self, model: Student, examples: Sequence[Example], weights: Tensor) -> None:
        self._model, encoder = model, model.encoder
        lessons = [example.lessons for example in examples if example.lessons]
        self._steps = [steps for own in lessons for steps in own.steps]
        self._since_rise_s = torch.cat([own.since_rise_s for own in lessons])
        if encoder.mean.any():
            with torch.no_grad():
                known = torch.cat([model.eval().on_steps(own.steps.float(), own.since_rise_s) for own in lessons])
        else:
            sample = torch.stack(self._steps[:: len(self) // 1000 + 1]).float()
            encoder.mean, encoder.scale = sample.mean(dim=(0, 1)), sample.std(dim=(0, 1)) + 1e-4
            known = torch.zeros(len(self))
        sides = [1 if example.clip.spontaneous else -1 for example in examples]
        answers = TARGET_LOGIT * np.repeat(sides, [len(own.weights) for own in lessons]) - known.numpy()
        shares = [
            clip * own.weights / (own.weights.sum() or 1) for clip, own in zip(weights.tolist(), lessons, strict=True)
        ]
        statistics = [np.concatenate(blocks) for blocks in zip(*(own.statistics for own in lessons), strict=True)]
        self._targets = known + torch.from_numpy(teach(statistics, answers, np.concatenate(shares)))

    def __len__(self) -> int:
        return len(self._steps)

    def loss(self, rows: np.ndarray, _: np.random.Generator, where: torch.device) -> Tensor:
        steps = torch.stack([self._steps[row] for row in rows]).to(where).float()
        steps = steps + _NOISE * self._model.encoder.scale * torch.randn_like(steps[:, :1])
        logits = self._model.on_steps(steps, self._since_rise_s[rows].to(where)).float()
        return F.mse_loss(logits, self._targets[rows].to(where))
