"""Trains the network on made scenes, for a fixed number of steps."""

import itertools
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional as F

from smilestream.face.visibility import CROP_PX
from smilestream.system.threads import usable_cores
from smilestream.system.workers import each_result
from smilestream.training.graph import save_model
from smilestream.training.occlusion.network import MouthNet
from smilestream.training.occlusion.scenes import portraits, scenes
from smilestream.training.torch_export import to_onnx

_CLEAR, _COVERED = 0.1, 0.3  # shares of the lips; between them, the label is soft
_PARTS, _BATCH = 8, 64


def make_scenes(clips: list[Path], count: int) -> list[np.ndarray]:
    found = dict(each_result(portraits, [(clip,) for clip in clips], usable_cores()))
    faces = list(itertools.chain.from_iterable(found[number] for number in sorted(found)))
    parts = dict(each_result(scenes, [(faces, count // _PARTS, seed) for seed in range(_PARTS)], usable_cores()))
    return [np.concatenate(arrays) for arrays in zip(*(parts[seed] for seed in range(_PARTS)), strict=True)]


def fit_occlusion(made: list[np.ndarray], steps: int, folder: Path, on_progress: Callable[[int, int], None]) -> Path:
    crops, shares, maps = map(torch.from_numpy, made)
    labels = ((shares - _CLEAR) / (_COVERED - _CLEAR)).clamp(0, 1)
    torch.manual_seed(0)
    model = MouthNet()
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, steps, pct_start=0.1)
    for step in range(steps):
        rows = torch.randint(len(crops), (_BATCH,))
        images, covers = (batch.flip(2) if step % 2 else batch for batch in (crops[rows], maps[rows]))
        features = model.features(images)
        loss = F.binary_cross_entropy_with_logits(model.classify(features)[:, 0], labels[rows])
        loss += 2 * F.binary_cross_entropy_with_logits(model.covers(features)[:, 0], covers)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        on_progress(step + 1, steps)
    exported = to_onnx(model, {"image": torch.zeros(2, CROP_PX, CROP_PX, 3, dtype=torch.uint8)}, "covered")
    return save_model(exported, folder, "face_occlusion", data="PEDFE, with made covers")
