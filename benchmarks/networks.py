"""What MeshSmileNet costs on one thread. Usage: networks.py [DATASET]

With a dataset from `smilestream-train extract`, it also makes the paper preset memorise 16 of its clips.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from smilestream.face.align import canonical_head
from smilestream.networks.models import Models
from smilestream.smile.scorer import Scorer
from smilestream.smile.windows import WINDOW, Window
from smilestream.training.meshsmilenet.clips import read_dataset
from smilestream.training.meshsmilenet.examples import Example, as_inputs, make_examples
from smilestream.training.meshsmilenet.export import export
from smilestream.training.meshsmilenet.fit import fit
from smilestream.training.meshsmilenet.model import MeshSmileNet
from smilestream.training.meshsmilenet.recipes import PRESETS

PAPER = PRESETS["paper"]


def cpu_s(work, repeats):
    work()
    start = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - start) / repeats


def update_ms(model):
    """One new frame encoded, and one window scored."""
    contract, random = model.contract, np.random.default_rng(0)
    frames = np.stack([canonical_head().points[list(contract.landmark_ids)]] * contract.timing.mesh_samples)
    signals = np.zeros((contract.timing.signal_samples, len(contract.signals)), np.float32)

    def update():
        frames[-1] += random.normal(0, 1e-4)
        model.score([Window(frames, signals, 1.0)])

    return 1000 * cpu_s(update, 50)


def training_step_s(model):
    optimizer = torch.optim.AdamW(model.parameters())
    frames = model.encoder.rest + 0.02 * torch.randn(PAPER.batch, WINDOW, *model.encoder.rest.shape)

    def step():
        optimizer.zero_grad()
        model.head.trajectories(model.encode(frames)).mean().backward()
        optimizer.step()

    return cpu_s(step, 2) / PAPER.batch


def memorise(dataset, folder):
    clips = read_dataset(dataset)[1]
    clips.sort(key=lambda clip: clip.time_s[-1])  # the shortest are the cheapest
    chosen = [clip for kind in (True, False) for clip in [c for c in clips if c.spontaneous == kind][:8]]
    examples = [Example(example.clip, example.windows[:1]) for example in make_examples(chosen, PAPER)]
    model, losses = fit(
        examples,
        replace(PAPER, epochs=60),
        folder,
        on_epoch=lambda so_far: print(f"{so_far[-1]:.2f}", end=" ", flush=True),
    )
    with torch.no_grad():
        right = sum((model(*as_inputs(e.windows)).item() > 0) == e.clip.spontaneous for e in examples)
    print(f"\npaper preset on 16 clips: loss {losses[0]:.2f} -> {losses[-1]:.3f}, {right} of 16 right")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if len(sys.argv) > 1:
            memorise(Path(sys.argv[1]), Path(scratch))
        torch.set_num_threads(1)
        shipped = Scorer(Models())
        print(
            f"shipped model: at most {update_ms(shipped) * shipped.contract.timing.rate_hz:.1f} ms a second of video and face"
        )
        network = MeshSmileNet(PAPER.config)
        export(network, PAPER, Path(scratch))
        print(f"paper preset: {update_ms(Scorer(Models(scratch))):.1f} ms a streaming update")
        print(f"paper preset: {training_step_s(network.train()):.2f} CPU seconds a training sample, in batches of 16")
