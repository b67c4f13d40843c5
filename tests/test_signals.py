import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from running import command

import smilestream
from smilestream.face.tracked import one_face
from smilestream.networks.models import Models
from smilestream.output.tables import COLUMNS
from smilestream.signals.catalogue import SIGNALS
from smilestream.smile.reasons import NOT_CALIBRATED, REASONS
from smilestream.smile.stream import SmileStream

TESTS = Path(__file__).parent
OUTPUTS = (TESTS.parent / "docs/outputs.md").read_text(encoding="utf-8")


def test_the_docs_define_every_signal_column_and_reason():
    for signal in SIGNALS:
        assert f"| `{signal.name}` | {signal.unit} | {signal.meaning} |" in OUTPUTS
        assert (signal.compute is None) != (signal.recall is None)
    for table, columns in COLUMNS.items():
        section = OUTPUTS.split(f"## {table}")[1].split("\n## ")[0]
        assert not [column for column in columns if f"`{column}`" not in section]
    assert all(f"`{name}`" in OUTPUTS for name in (NOT_CALIBRATED, *(reason.name for reason in REASONS)))


def test_no_released_signal_has_changed():
    """Models take signals by name. `format1/signals.json` is what 0.1.0 made of a stored frame: never renew it."""
    points = np.load(TESTS / "format1/study/smile/landmarks.npy")[12:13]
    (result,) = SmileStream(Models()).push(one_face(np.zeros(1), points))
    for name, value in json.loads((TESTS / "format1/signals.json").read_text()).items():
        assert result.faces.measure(name)[0] == pytest.approx(value, abs=2e-5), name


@pytest.mark.slow
def test_a_signal_with_memory_reaches_everything_by_editing_two_files(clip, tmp_path):
    package = shutil.copytree(TESTS.parent / "stream", tmp_path / "smilestream")
    for part in ("training", "exported"):
        shutil.copytree(TESTS.parent / part, package / part)
    signal = """Signal("widening", FLAG, "The mouth is wider than half a second ago", in_frames=True, per_smile=any,
        recall=lambda past: past["extent"][-1] > past["extent"][past.since(past.now_s - 0.5)][0] + 0.02),"""
    edits = {
        "signals/catalogue.py": (")\n# fmt: on", f"{signal})"),
        "training/meshsmilenet/recipes.py": (
            "markers=MARKERS_1",
            'markers=replace(MARKERS_1, up_down=("widening",))',
        ),
    }
    for name, edit in edits.items():
        (package / name).write_text((package / name).read_text(encoding="utf-8").replace(*edit), encoding="utf-8")
    script = f"""
import smilestream
from pathlib import Path
from smilestream.training.cli import cli
from smilestream.training.meshsmilenet.runs import folds_folder
cli(["fit", r"{TESTS / "format1/dataset"}", "-o", "run", "--epochs", "1"], standalone_mode=False)
cli(["export", "run", "-o", "models"], standalone_mode=False)
smilestream.analyze(r"{clip}", "out", models="models", video=False)
with smilestream.open_video(r"{clip}") as video:
    results = list(smilestream.Analyzer().run(video))
assert results[40].faces.measure("widening") == [1] and [s.widening for r in results for s in r.smiles] == [True]
print(folds_folder(Path()))
"""
    done = command("-c", script, program=[sys.executable], cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 0, done.stderr
    frames, smiles = (pd.read_csv(tmp_path / "out/smile" / name) for name in ("frames.csv", "smiles.csv"))
    assert frames["widening"][[20, 40, 70]].tolist() == [False, True, False]
    assert smiles["widening"].tolist() == [True] and smiles["p_spontaneous"].notna().all()
    with pytest.raises(smilestream.SmilestreamError, match="signal 'widening'"):
        smilestream.analyze(clip, models=tmp_path / "models")

    from smilestream.training.meshsmilenet.runs import folds_folder

    assert done.stdout.split()[-1] != str(folds_folder(Path())), "other code must not reuse these folds"


def test_blendshapes_follow_the_smile_and_come_from_stored_landmarks_too(clip, tmp_path):
    direct = smilestream.analyze(clip, blendshapes=True).frames
    assert direct["mouthSmileLeft"].corr(direct["smile"]) > 0.9 and "cheekSquintLeft" not in direct
    assert "jawOpen" not in smilestream.analyze(clip, tmp_path, video=False, landmarks=True).frames
    for asked in (True, False):  # a later rescore keeps them
        smilestream.rescore(tmp_path, blendshapes=asked)
        pd.testing.assert_frame_equal(smilestream.Analysis.load(tmp_path / "smile").frames, direct, atol=1e-4)
