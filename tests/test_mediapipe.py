"""The converted networks beside MediaPipe itself. `make test-mediapipe` installs that, and runs them all."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from media import smiling_frames
from running import analyse

from smilestream import Analyzer, Settings, SmilestreamError
from smilestream.networks.models import Models
from smilestream.signals.blendshapes import Blendshapes

VARIABLE = "SMILESTREAM_MEDIAPIPE_PYTHON"
needs_mediapipe = pytest.mark.skipif(VARIABLE not in os.environ, reason=f"{VARIABLE} is not set")


@pytest.mark.parametrize("python", [None, "no such program", sys.executable])
def test_without_mediapipe_the_variable_is_named(monkeypatch, python):
    monkeypatch.setenv(VARIABLE, python) if python else monkeypatch.delenv(VARIABLE, raising=False)
    with pytest.raises(SmilestreamError, match=VARIABLE):
        Analyzer(Settings(landmarker="mediapipe"))


@needs_mediapipe
def test_the_landmarkers_agree():
    frames = list(smiling_frames(2))
    ours, theirs = (analyse(frames, landmarker=name)[0] for name in ("onnx", "mediapipe"))
    errors = [
        np.linalg.norm((a.faces.points - b.faces.points)[0, :, :2], axis=1).mean() / a.faces.measure("iod_px")[0]
        for a, b in zip(ours, theirs, strict=True)
    ]
    assert np.median(errors) < 0.005


@needs_mediapipe
def test_blendshapes_are_mediapipes_on_its_own_landmarks(data):
    script = Path(__file__).with_name("blendshapes_peer.py")
    inputs = data / "mediapipe/face_landmarker.task", data / "videos/WolfgangLanger_Pexels.mp4"
    points, theirs = zip(*json.loads(subprocess.check_output([os.environ[VARIABLE], script, *inputs])), strict=True)
    ours = Blendshapes(Models())
    expected = [[scores[name] for name in ours.names] for scores in theirs]
    assert len(points) > 40
    assert np.abs(ours(np.array(points, np.float32), np.ones(len(points), bool)) - expected).max() < 0.001
