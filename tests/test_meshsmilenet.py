from dataclasses import replace

import numpy as np
import pytest
import torch
from running import analyse, smile_model

from smilestream import SmilestreamError
from smilestream.face.align import align, canonical_head, mirror
from smilestream.face.tracked import one_face
from smilestream.networks.inference import SHIPPED
from smilestream.networks.models import Models
from smilestream.smile.scorer import Scorer
from smilestream.smile.stream import SmileStream
from smilestream.smile.windows import Window
from smilestream.training.meshsmilenet.checkpoint import WEIGHTS, load_checkpoint
from smilestream.training.meshsmilenet.clips import Clip
from smilestream.training.meshsmilenet.examples import as_inputs, smile_windows
from smilestream.training.meshsmilenet.export import export
from smilestream.training.meshsmilenet.model import MeshSmileNet
from smilestream.training.meshsmilenet.motion import CHANNELS, Motion
from smilestream.training.meshsmilenet.recipes import PRESETS
from smilestream.training.meshsmilenet.variants import speak


def random_inputs(config):
    torch.manual_seed(0)
    rest = torch.tensor(canonical_head().points[config.landmark_ids])
    markers = 0.01 * torch.randn(1, config.timing.signal_samples, len(config.markers.names))
    return rest + 0.02 * torch.randn(1, config.timing.mesh_samples, *rest.shape), markers, torch.rand(1) + 0.5


@pytest.mark.parametrize(
    "preset", [pytest.param(name, marks=[pytest.mark.slow] * (name == "paper")) for name in PRESETS]
)
def test_onnx_agrees_with_pytorch_and_order_and_walks_matter(preset, tmp_path):
    recipe = PRESETS[preset]
    frames, markers, since_rise_s = random_inputs(recipe.config)
    if preset == "small":
        model, exported = load_checkpoint(SHIPPED / WEIGHTS)[0], Scorer(Models())
    else:
        model = MeshSmileNet(recipe.config)
        model(frames, markers, since_rise_s).sum().backward()
        for layer in model.encoder.relativity.layers:
            assert all(part.weight.grad.abs().sum() > 0 for part in layer.walk.children())
        export(model, recipe, tmp_path)
        exported = Scorer(Models(tmp_path))
    steps = np.arange(frames.shape[1])
    windows = [
        Window(frames[0].numpy()[order], markers[0].numpy(), since_rise_s.item())
        for order in (steps, steps * 7 % len(steps))
    ]
    exported.score(windows)
    with torch.no_grad():
        assert windows[0].logit == pytest.approx(model(frames, markers, since_rise_s).item(), abs=1e-3)
    assert abs(windows[0].logit - windows[1].logit) > 1e-5


@pytest.fixture(scope="module")
def tracked(frames):
    results, (smile,) = analyse(frames)
    points = np.concatenate([result.faces.points for result in results])
    return Clip("", True, "", 0, np.array([result.time_s for result in results]), points), smile


def scored(clip, **changes):
    smiles = SmileStream(Models(**changes))
    (smile,) = [s for r in smiles.push(one_face(clip.time_s, clip.points)) for s in r.smiles] + smiles.finish()
    return smile


def test_the_shipped_model_is_the_network_alone_on_sixteen_steps():
    model, recipe, _ = load_checkpoint(SHIPPED / WEIGHTS)
    assert recipe == PRESETS["small"] and not recipe.config.marker_share
    assert model.encoder(*random_inputs(recipe.config)).shape[1] == 16


def test_a_step_lies_at_a_fixed_time_from_the_rise_however_long_the_window():
    config = PRESETS["small"].config
    motion, lengths_s = Motion(config.timing, config.landmark_ids, config.markers), torch.tensor([1.0, 2.0])
    rising = (lengths_s[:, None] - torch.arange(79).flip(0) / 30).div(0.1).clamp(min=-6).sigmoid()
    steps = motion(rising[..., None, None].expand(-1, -1, 84, 3), rising[..., None].expand(-1, -1, 21), lengths_s)
    torch.testing.assert_close(*steps[:, :9, :, CHANNELS.index("shift")], atol=1e-3, rtol=0)
    assert motion.clock.pools(lengths_s)[0, :, 11:].sum() == 0


def test_a_mirror_changes_no_landmarks_step(tracked):
    recipe, clip = PRESETS["small"], tracked[0]
    motion = Motion(recipe.config.timing, recipe.config.landmark_ids, recipe.config.markers)
    a, b = (motion(*as_inputs(smile_windows(c, recipe))) for c in (clip, replace(clip, points=mirror(clip.points))))
    torch.testing.assert_close(a[:, :, :-21], b[:, :, :-21], atol=0.02, rtol=0)


def test_speech_is_scored_by_a_model_that_knows_it_and_withheld_by_one_that_does_not(tracked, tmp_path):
    spoken = speak(tracked[0], np.random.default_rng(4))
    smile = scored(spoken)
    assert smile.speaking and smile.p_spontaneous is not None
    assert scored(spoken, folder=smile_model(tmp_path, knows_speech=False)).no_verdict_reason == "speaking"


def test_a_verdict_during_speech_needs_longer_odds():
    scorer, head = Scorer(Models()), Models()["smile_head"].metadata
    window = Window(None, None, 2, logit=(0.9 - head["calibration_intercept"]) / head["calibration_slope"])
    silent, spoken = (scorer.verdict([replace(window, speaking=speaking)]) for speaking in (False, True))
    assert silent.p_spontaneous == spoken.p_spontaneous == pytest.approx(0.711, abs=1e-3)
    assert (silent.label, spoken.label) == ("spontaneous", "uncertain")


@pytest.mark.parametrize(("noise_iod", "reason"), [(0.009, None), (0.025, "picture too noisy")])
def test_jitter_is_not_speech_and_too_much_of_it_gets_no_verdict(tracked, noise_iod, reason):
    clip = tracked[0]
    noise = np.random.default_rng(0).normal(0, noise_iod * align(clip.points[:1]).iod_px[0], clip.points.shape)
    smile = scored(replace(clip, points=(clip.points + noise).astype(np.float32)))
    assert (smile.no_verdict_reason, smile.speaking) == (reason, False)


def test_the_paper_preset_has_the_papers_size():
    model = MeshSmileNet(PRESETS["paper"].config)
    assert sum(p.numel() for p in model.parameters()) == pytest.approx(4.9e6, rel=0.02)
    assert (len(model.encoder.relativity.layers), len(model.encoder.blocks), len(model.head.blocks)) == (4, 6, 3)


def test_the_stream_agrees_with_scoring_its_window_from_scratch(tracked):
    (clip, smile), (model, recipe, _) = tracked, load_checkpoint(SHIPPED / WEIGHTS)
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
