"""What release 0.1.0 stored must open whole in every later one. `format1/make.py` says how these files were made."""

import json
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from running import command, smile_model, snapshot, train

import smilestream
from smilestream import Analysis, Analyzer, Settings, SmilestreamError
from smilestream.output.tables import COLUMNS

pytestmark = pytest.mark.filterwarnings("ignore:.*may have been edited")
FORMAT_1 = Path(__file__).with_name("format1")


@pytest.fixture
def study(tmp_path):
    return shutil.copytree(FORMAT_1 / "study", tmp_path / "study")


def test_a_result_opens_whole_with_unknown_cells_empty():
    folder = FORMAT_1 / "study/smile"
    analysis, stored = Analysis.load(folder), json.loads((folder / "summary.json").read_text())
    assert {key: analysis.summary[key] for key in stored} == stored
    assert analysis.landmarks.shape == (30, 478, 3)
    for name, table in zip(COLUMNS, (analysis.frames, analysis.smiles, analysis.faces), strict=True):
        old = pd.read_csv(folder / name)
        pd.testing.assert_frame_equal(table[old.columns].astype(old.dtypes), old)
        assert set(COLUMNS[name]) <= set(table) and table.drop(columns=old.columns).isna().all(axis=None)


def test_its_warnings_are_kept(study):
    warnings = [
        "The video is damaged at about 1.2 s. The results cover the frames that decode.",
        "Some faces were left out: there were more than 12 at once (--max-faces).",
    ]
    stored = json.loads((study / "smile/summary.json").read_text())
    stored |= {"status": "damaged", "faces_left_out": True, "warnings": warnings}
    (study / "smile/summary.json").write_text(json.dumps(stored))
    assert Analysis.load(study / "smile").summary["warnings"] == warnings
    smilestream.rescore(study / "smile")
    summary = Analysis.load(study / "smile").summary
    assert (summary["status"], summary["warnings"][:2]) == ("damaged", warnings)


def test_a_study_takes_more_videos(study, clip, copy_of):
    before, old = snapshot(study / "smile"), pd.read_csv(study / "smiles.csv")
    assert command("analyze", copy_of(clip, "z.mp4"), "-o", study, "--no-video").returncode == 0
    smiles = pd.read_csv(study / "smiles.csv")
    assert pd.read_csv(study / "videos.csv")["video"].tolist() == [*old["video"], "z"]
    assert smiles["video"].tolist() == ["smile", "z"]  # 0.1.0 counted a copy of the first as well
    pd.testing.assert_frame_equal(smiles[:1][old.columns], old[:1])
    pd.testing.assert_frame_equal(pd.read_csv(study / "smiles.kept-1.csv"), old)
    assert snapshot(study / "smile") == before


def test_a_result_is_scored_again(study):
    old = Analysis.load(study / "smile")
    with pytest.warns(UserWarning, match="tables-only: skipped"):
        assert smilestream.rescore(study) == [study / "smile"]
    new = Analysis.load(study / "smile")
    assert [new.summary[key] for key in ("format", "landmarks_version", "overlay_outdated")] == [2, "0.1.0", True]
    times = ["onset_s", "apex_s", "offset_s"]
    pd.testing.assert_frame_equal(new.smiles[times], old.smiles[times], atol=0.05)
    assert new.p_spontaneous is not None
    assert new.frames["repeated"].isna().all() and "data:image/jpeg" in (study / "smile/report.html").read_text()
    assert smilestream.rescore(study / "smile") and Analysis.load(study / "smile").smiles.equals(new.smiles)


def test_a_table_that_a_spreadsheet_has_garbled_costs_no_picture(study):
    table = study / "smile/smiles.csv"
    table.write_text(table.read_text().replace(",", ";"))
    before = snapshot(study / "smile")
    with pytest.warns(UserWarning, match="has been changed"):
        assert smilestream.rescore(study / "smile") == []
    assert snapshot(study / "smile") == before


def test_an_exported_model_gives_what_it_gave(study):
    smilestream.rescore(study / "smile", models=FORMAT_1 / "models")
    assert Analysis.load(study / "smile").p_spontaneous == pytest.approx(0.5816, abs=0.05)  # anchored anew


def test_its_declared_markers_are_checked(tmp_path):
    with pytest.raises(SmilestreamError, match="'dimples'"):
        Analyzer(Settings(smile_model(tmp_path, FORMAT_1 / "models", markers=["dimples"] * 21)))


@pytest.mark.slow
def test_a_stopped_run_resumes_and_exports_and_its_folds_are_made_anew(tmp_path, clip, monkeypatch):
    run, options = shutil.copytree(FORMAT_1 / "run", tmp_path / "run"), ("--epochs", 2, "--device", "cpu")
    assert "epoch 1" not in (output := train("fit", FORMAT_1 / "dataset", "-o", run, *options).output)
    assert "epoch 2 of 2" in output and "6 of 6" in output
    train("export", run, "-o", tmp_path / "models")
    assert smilestream.analyze(clip, models=tmp_path / "models").smiles["verdict"].notna().all()

    def copy_export(model, recipe, folder):  # in place of three more slow exports
        shutil.copytree(tmp_path / "models", folder, dirs_exist_ok=True)

    monkeypatch.setattr("smilestream.training.meshsmilenet.crossvalidate.export", copy_export)
    for path in run.glob("fold-*/result.json"):
        result = json.loads(path.read_text())
        path.write_text(json.dumps(result | {"logit": dict.fromkeys(result["logit"], 9.0)}))
    train("evaluate", FORMAT_1 / "dataset", "-o", run, *options, "--jobs", 1)
    assert pd.read_csv(run / "scores.csv")["logit"].between(-8, 8).all()


def test_exported_weights_are_fine_tuned(tmp_path):
    done = train("fit", FORMAT_1 / "dataset", "-o", tmp_path, "--from", FORMAT_1 / "models", "--epochs", 1)
    assert done.exit_code == 0 and (tmp_path / "checkpoint.pt").exists()


@pytest.mark.slow
def test_the_model_that_0_1_0_shipped_gives_what_it_gave(data, tmp_path):
    for name in ("smile_encoder.onnx", "smile_head.onnx", "smile_strength.onnx"):
        shown = subprocess.run(["git", "show", f"1fa2a6b:exported/{name}"], capture_output=True, cwd=FORMAT_1)
        if shown.returncode:
            pytest.skip("this copy lacks the history")
        (tmp_path / name).write_bytes(shown.stdout)
    old = pd.read_csv(FORMAT_1 / "pedfe.csv")
    clips = [data / "pedfe" / path for path in old["path"]]
    command("analyze", *clips, "-o", tmp_path / "out", "--no-video", "--models", tmp_path)
    new = pd.read_csv(tmp_path / "out/videos.csv", index_col="video").loc[[clip.stem for clip in clips]]
    assert abs(new["p_spontaneous"].fillna(0.5).to_numpy() - old["p_spontaneous"]).mean() < 0.05
