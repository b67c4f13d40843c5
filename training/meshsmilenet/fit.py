"""Trains MeshSmileNet for a fixed number of epochs, with a checkpoint after each."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.optim.lr_scheduler import LambdaLR, LRScheduler, OneCycleLR

from smilestream.smile.windows import Window
from smilestream.system.files import sha256
from smilestream.training.meshsmilenet.checkpoint import CHECKPOINT, load_checkpoint, save_checkpoint
from smilestream.training.meshsmilenet.dynamics import Dynamics
from smilestream.training.meshsmilenet.examples import Example
from smilestream.training.meshsmilenet.model import MeshSmileNet
from smilestream.training.meshsmilenet.recipes import Recipe
from smilestream.usage.errors import SmilestreamError


def torch_device(wanted: str) -> torch.device:
    if wanted == "cuda" and not torch.cuda.is_available():
        raise SmilestreamError("CUDA is not usable: PyTorch finds no GPU, or this is its CPU build")
    return torch.device("cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu")


def as_inputs(windows: Sequence[Window]) -> tuple[Tensor, Tensor, Tensor]:
    frames, markers = np.stack([w.frames for w in windows]), np.stack([w.signals for w in windows])
    return (
        torch.from_numpy(frames),
        torch.from_numpy(markers),
        torch.tensor([w.since_rise_s for w in windows], dtype=torch.float32),
    )


def fit(
    examples: Sequence[Example],
    recipe: Recipe,
    folder: Path,
    device: str = "auto",
    start_from: Path | None = None,
    on_epoch: Callable[[list[float]], None] = lambda losses: None,
) -> tuple[MeshSmileNet, list[float]]:
    """Returns the model and each epoch's training loss. A run in `folder` is resumed, and ends as if never stopped."""
    labels = torch.tensor([float(example.clip.spontaneous) for example in examples])
    if labels.unique().numel() < 2:
        raise SmilestreamError(
            f"training needs spontaneous and posed smiles, and the {len(examples)} usable clips don't have both"
        )
    weights = torch.where(labels > 0, 0.5 / labels.mean(), 0.5 / (1 - labels.mean()))  # the classes count alike
    data_id, where = _data_id(examples, start_from), torch_device(device)

    state = None
    if (folder / CHECKPOINT).exists():
        model, earlier, state = load_checkpoint(folder / CHECKPOINT)
        if earlier != recipe or state.get("data_id") != data_id:
            raise SmilestreamError(f"{folder} holds a run with other data or settings: choose another folder")
    else:
        model = _start(recipe, start_from)
        if model.head.dynamics:
            _fit_dynamics(model.head.dynamics, examples, labels, weights, recipe.marker_penalty)
    model.to(where)
    optimizer = torch.optim.AdamW(model.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay)
    scaler = torch.amp.GradScaler(enabled=where.type == "cuda")
    losses: list[float] = []
    if state:
        optimizer.load_state_dict(state["optimizer"])
        losses = state["losses"]

    faces = _mean_faces(examples)
    batches = math.ceil(len(examples) / recipe.batch)
    schedule = _schedule(optimizer, recipe, recipe.epochs * batches, len(losses) * batches)
    for epoch in range(len(losses), recipe.epochs):
        random = np.random.default_rng([recipe.seed, epoch])
        torch.manual_seed(random.integers(2**31))
        model.train()
        total = 0.0
        for rows in np.array_split(random.permutation(len(examples)), batches):
            frames = as_inputs([examples[row].windows[random.integers(len(examples[row].windows))] for row in rows])[0]
            a, b = random.integers(len(faces), size=(2, len(rows)))
            frames = frames + recipe.face_swap * (faces[a] - faces[b])[:, None]
            with torch.autocast(where.type, enabled=scaler.is_enabled()):
                logits = model.head.trajectories(model.encode(frames.to(where)))
            loss = F.binary_cross_entropy_with_logits(logits.float(), labels[rows].to(where), weights[rows].to(where))
            optimizer.zero_grad()
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
            schedule.step()
            total += loss.item() * len(rows)
        losses.append(total / len(examples))
        save_checkpoint(
            folder / CHECKPOINT, model, recipe, optimizer=optimizer.state_dict(), losses=losses, data_id=data_id
        )
        on_epoch(losses)
    return model.cpu().eval(), losses


def _start(recipe: Recipe, start_from: Path | None) -> MeshSmileNet:
    torch.manual_seed(recipe.seed)
    if start_from is None:
        return MeshSmileNet(recipe.config)
    model = load_checkpoint(start_from)[0]
    if model.config != recipe.config:
        raise SmilestreamError(f"{start_from} is another network than this preset's, so it can't be fine-tuned with it")
    return model


def _mean_faces(examples: Sequence[Example]) -> Tensor:
    people = defaultdict(list)
    for example in examples:
        people[example.clip.subject].append(example.windows[0].frames.mean(axis=0))
    return torch.from_numpy(np.stack([np.mean(faces, axis=0) for faces in people.values()]))


def _schedule(optimizer: torch.optim.Optimizer, recipe: Recipe, steps: int, done: int) -> LRScheduler:
    """The learning rate from step `done` on: one cycle up from almost nothing and down again, or constant."""
    if not recipe.decay_rate:
        return LambdaLR(optimizer, lambda step: 1.0)
    cycle = partial(OneCycleLR, optimizer, recipe.learning_rate, steps + 1, cycle_momentum=False, div_factor=100)
    cycle()  # notes its range in the optimizer, where a schedule that starts midway looks for it
    return cycle(last_epoch=done - 1)


def _data_id(examples: Sequence[Example], start_from: Path | None) -> str:
    digest = hashlib.sha256(sha256(start_from).encode() if start_from else b"")
    for example in examples:
        digest.update(bytes([example.clip.spontaneous]) + example.clip.points.tobytes())
    return digest.hexdigest()


def _fit_dynamics(
    dynamics: Dynamics, examples: Sequence[Example], labels: Tensor, weights: Tensor, penalty: float
) -> None:
    """The two branches are trained apart: together, the mesh would memorise what the markers get wrong."""
    statistics = torch.cat([dynamics.statistics(*as_inputs(example.windows)[1:]) for example in examples])
    counts = torch.tensor([len(example.windows) for example in examples])
    dynamics.fit(statistics, labels.repeat_interleave(counts), (weights / counts).repeat_interleave(counts), penalty)
