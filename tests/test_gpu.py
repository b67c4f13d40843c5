"""What only a machine with CUDA can check."""

import numpy as np
import pytest
from media import write_video

import smilestream
from smilestream import Frame
from smilestream.networks.inference import choose_device
from smilestream.usage.settings import Request
from smilestream.video.hardware import hardware_decoders
from smilestream.video.reader import Reading, Video

pytestmark = pytest.mark.skipif("choose_device('auto') != 'cuda'", reason="CUDA is not usable")


def test_cuda_gives_the_processors_results(clip):
    cpu, cuda = (smilestream.analyze(clip, device=name, landmarks=True, blendshapes=True) for name in ("cpu", "cuda"))
    assert cuda.summary["device"] == choose_device("cuda") and len(cuda.smiles) == len(cpu.smiles) == 1
    assert np.abs(cuda.landmarks - cpu.landmarks).mean() < 0.2
    assert cuda.p_spontaneous == pytest.approx(cpu.p_spontaneous, abs=0.05)


def test_the_cards_decoder_gives_the_same_frames(frames, tmp_path):
    large = (Frame(np.kron(frames[4 * i].rgb, np.ones((4, 4, 1), np.uint8)), i / 2) for i in range(24))
    path = write_video(tmp_path / "large.mp4", large)
    if not hardware_decoders(1920 * 1440, 12):
        pytest.skip("no hardware decoder")
    with Video(path, Request(), Reading(hardware=True)) as card, Video(path, Request(), Reading()) as processor:
        assert all(np.array_equal(a.rgb, b.rgb) and a.time_s == b.time_s for a, b in zip(card, processor, strict=True))
