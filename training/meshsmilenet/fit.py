"""Trains MeshSmileNet for a fixed number of epochs, with a checkpoint after each."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR, LRScheduler, OneCycleLR

from smilestream.system.files import sha256
from smilestream.training.meshsmilenet.checkpoint import CHECKPOINT, load_checkpoint, save_checkpoint
from smilestream.training.meshsmilenet.courses import Distilled, Labelled
from smilestream.training.meshsmilenet.examples import Example
from smilestream.training.meshsmilenet.recipes import Recipe
from smilestream.training.meshsmilenet.student import Network, Student, new_network
from smilestream.usage.errors import SmilestreamError


def torch_device(wanted: str) -> torch.device:
    if wanted == "cuda" and not torch.cuda.is_available():
        raise SmilestreamError("CUDA is not usable: PyTorch finds no GPU, or this is its CPU build")
    return torch.device("cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu")


def fit(
    examples: Sequence[Example],
    recipe: Recipe,
    folder: Path,
    device: str = "auto",
    start_from: Path | None = None,
    on_epoch: Callable[[list[float]], None] = lambda losses: None,
) -> tuple[Network, list[float]]:
    """Returns the model and each epoch's training loss. A run in `folder` is resumed, and ends as if never stopped."""
    weights, data_id, where = _class_weights(examples), _data_id(examples, start_from), torch_device(device)
    model, state = _start(recipe, start_from), None
    course = (
        Distilled(model, examples, weights)
        if isinstance(model, Student)
        else Labelled(model, examples, weights, recipe)
    )
    if (folder / CHECKPOINT).exists():
        _, earlier, state = load_checkpoint(folder / CHECKPOINT)
        if earlier != recipe or state.get("data_id") != data_id:
            raise SmilestreamError(f"{folder} holds a run with other data or settings: choose another folder")
        model.load_state_dict(state["model"])
    model.to(where)
    optimizer = torch.optim.AdamW(model.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay)
    scaler = torch.amp.GradScaler(enabled=where.type == "cuda")
    losses: list[float] = []
    if state:
        optimizer.load_state_dict(state["optimizer"])
        losses = state["losses"]

    batches = math.ceil(len(course) / recipe.batch)
    schedule = _schedule(optimizer, recipe, recipe.epochs * batches, len(losses) * batches)
    for epoch in range(len(losses), recipe.epochs):
        random = np.random.default_rng([recipe.seed, epoch])
        torch.manual_seed(random.integers(2**31))
        model.train()
        total = 0.0
        for rows in np.array_split(random.permutation(len(course)), batches):
            with torch.autocast(where.type, enabled=scaler.is_enabled()):
                loss = course.loss(rows, random, where)
            optimizer.zero_grad()
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
            schedule.step()
            total += loss.item() * len(rows)
        losses.append(total / len(course))
        save_checkpoint(
            folder / CHECKPOINT, model, recipe, optimizer=optimizer.state_dict(), losses=losses, data_id=data_id
        )
        on_epoch(losses)
    return model.cpu().eval(), losses


def _start(recipe: Recipe, start_from: Path | None) -> Network:
    torch.manual_seed(recipe.seed)
    return load_checkpoint(start_from)[0] if start_from else new_network(recipe.config)


def _class_weights(examples: Sequence[Example]) -> Tensor:
    """The classes count alike, and other expressions not at all."""
    counts = Counter(example.clip.spontaneous for example in examples)
    smiles = counts[True] + counts[False]
    if not (counts[True] and counts[False]):
        raise SmilestreamError(
            f"training needs spontaneous and posed smiles, and the {smiles} usable clips don't have both"
        )
    kinds = (example.clip.spontaneous for example in examples)
    return torch.tensor([0.0 if kind is None else smiles / 2 / counts[kind] for kind in kinds])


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
        digest.update(bytes([bool(example.clip.spontaneous)]) + example.clip.points.tobytes())
    return digest.hexdigest()
