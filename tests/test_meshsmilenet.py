from dataclasses import replace

import numpy as np
import pytest
import torch
from running import analyse

from smilestream import SmilestreamError
from smilestream.face.align import canonical_head
from smilestream.networks.inference import SHIPPED
from smilestream.networks.models import Models
from smilestream.smile.scorer import Scorer
from smilestream.smile.windows import Window
from smilestream.training.meshsmilenet.checkpoint import WEIGHTS, load_checkpoint
from smilestream.training.meshsmilenet.clips import Clip
from smilestream.training.meshsmilenet.examples import smile_windows
from smilestream.training.meshsmilenet.export import export
from smilestream.training.meshsmilenet.fit import as_inputs
from smilestream.training.meshsmilenet.model import MeshSmileNet
from smilestream.training.meshsmilenet.recipes import PRESETS


def random_inputs(config, batch):
    torch.manual_seed(0)
    rest = torch.tensor(canonical_head().points[config.landmark_ids])
    markers = 0.01 * torch.randn(batch, config.timing.signal_samples, len(config.markers.names))
    return rest + 0.02 * torch.randn(batch, 16, *rest.shape), markers, torch.rand(batch) + 0.5


@pytest.mark.parametrize("preset", PRESETS)
def test_onnx_agrees_with_pytorch_and_order_and_walks_matter(preset, tmp_path):
    recipe = PRESETS[preset]
    frames, markers, since_rise_s = random_inputs(recipe.config, 1)
    model = load_checkpoint(SHIPPED / WEIGHTS)[0].train() if preset == "small" else MeshSmileNet(recipe.config)
    model(frames, markers, since_rise_s).sum().backward()
    for layer in model.encoder.relativity.layers:
        assert all(part.weight.grad.abs().sum() > 0 for part in layer.walk.children())

    export(model, recipe, tmp_path)
    exported = Scorer(Models(tmp_path))
    tokens = exported.encode(frames.numpy())[0]
    windows = [
        Window(frames[0].numpy()[order], markers[0].numpy(), since_rise_s.item())
        for order in (np.arange(16), np.arange(16) * 7 % 16)
    ]
    exported.score(windows)
    with torch.no_grad():
        np.testing.assert_allclose(tokens, model.encoder(frames[0]), atol=1e-4)
        assert windows[0].logit == pytest.approx(model(frames, markers, since_rise_s).item(), abs=1e-4)
    assert abs(windows[0].logit - windows[1].logit) > 1e-5


def test_the_paper_preset_has_the_papers_size():
    model = MeshSmileNet(PRESETS["paper"].config)
    assert sum(p.numel() for p in model.parameters()) == pytest.approx(4.9e6, rel=0.02)
    assert (len(model.encoder.relativity.layers), len(model.encoder.blocks), len(model.head.blocks)) == (4, 6, 3)


def test_the_stream_agrees_with_scoring_its_window_from_scratch(frames):
    results, (smile,) = analyse(frames)
    model, recipe, _ = load_checkpoint(SHIPPED / WEIGHTS)
    clip = Clip(
        "", True, "", 0, np.array([r.time_s for r in results]), np.concatenate([r.faces.points for r in results])
    )
    windows = smile_windows(clip, recipe)
    with torch.no_grad():
        scored = [
            replace(w, logit=logit) for w, logit in zip(windows, model(*as_inputs(windows)).tolist(), strict=True)
        ]
    assert Scorer(Models()).verdict(scored).p_spontaneous == pytest.approx(smile.p_spontaneous, abs=1e-4)


def test_the_shipped_model_is_calibrated_and_names_no_path():
    assert Models()["smile_head"].metadata["calibrated"]
    for path in [*SHIPPED.glob("*.onnx"), SHIPPED / WEIGHTS]:
        assert b"site-packages" not in path.read_bytes() and b"meshsmilenet/" not in path.read_bytes()


def test_loading_a_checkpoint_runs_no_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    torch.save({"format": 1, "recipe": Payload()}, tmp_path / "a.pt")
    with pytest.raises(SmilestreamError, match="not a smilestream checkpoint"):
        load_checkpoint(tmp_path / "a.pt")
    assert not (tmp_path / "ran").exists()
