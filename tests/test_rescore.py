import re
import resource
import shutil

import numpy as np
import pandas as pd
import pytest
from media import stranger, write_video
from running import assert_one_line_error, command, smile_model, snapshot, strength_model

import smilestream
from smilestream import Analysis, Frame, SmilestreamError


@pytest.fixture(scope="module")
def analysed(frames, tmp_path_factory):
    """A study whose video is gone. It has repeated pictures and times, frames without a face, a cut and a gap."""
    folder = tmp_path_factory.mktemp("analysed")
    pictures = [frame.rgb for frame in frames]
    pictures = (
        pictures + [pictures[0] * 0] * 3 + pictures[20:60] + [pictures[60]] * 5 + [stranger(1)] * 20 + pictures[80:]
    )
    times = [i / 30 + (i > 215) for i in range(len(pictures))]
    times[10] = times[9]
    video = write_video(
        folder / "a.mkv", map(Frame, pictures, times, strict=False), options={"preset": "ultrafast", "qp": "0"}
    )
    smilestream.analyze(video, folder / "study", landmarks=True)
    video.unlink()
    return folder / "study"


@pytest.fixture
def study(analysed, tmp_path):
    return shutil.copytree(analysed, tmp_path / "study")


def pictures(result):
    return re.findall(r'src="(data:image[^"]+)"', (result / "report.html").read_text())


def test_the_same_models_give_the_same_result(analysed, study):
    (study / "a/frames.csv").unlink()
    (study / "a/notes.txt").write_text("mine")
    done = command("rescore", study)
    assert (done.returncode, done.stderr) == (0, "")
    old, new = Analysis.load(analysed / "a"), Analysis.load(study / "a")
    assert len(old.smiles) == 3 and old.frames["repeated"].any()
    for table in ("frames", "smiles", "faces"):
        pd.testing.assert_frame_equal(getattr(new, table), getattr(old, table), atol=1e-4)
    assert new.summary | {"p_spontaneous": 0} == old.summary | {"p_spontaneous": 0}
    assert pictures(study / "a") == pictures(analysed / "a") != []
    for name in ("overlay.mp4", "landmarks.npy", "tracks.npy"):
        assert (study / "a" / name).read_bytes() == (analysed / "a" / name).read_bytes()
    assert (study / "a/notes.txt").read_text() == "mine"


def test_another_model_outdates_the_overlay_until_it_is_taken_back(study, tmp_path):
    before = pd.read_csv(study / "smiles.csv")["p_spontaneous"]
    done = command("rescore", study / "a", "--models", smile_model(tmp_path / "models", calibration_intercept=3))
    assert "outdated" in done.stdout and "outdated" in (study / "a/report.html").read_text()
    assert (pd.read_csv(study / "smiles.csv")["p_spontaneous"] > before + 0.2).sum() == before.count() > 0
    smilestream.rescore(study, models=tmp_path / "models")
    assert Analysis.load(study / "a").summary["overlay_outdated"]
    smilestream.rescore(study)
    assert Analysis.load(study / "a").summary["warnings"] == []


def test_a_smile_that_is_lost_and_found_again_has_its_picture(analysed, study, tmp_path):
    smilestream.rescore(study, models=strength_model(tmp_path / "models", 0.01))
    assert Analysis.load(study / "a").smiles.empty and not pictures(study / "a")
    smilestream.rescore(study)
    assert pictures(study / "a") == pictures(analysed / "a")
    assert snapshot(study).keys() == {study / path.relative_to(analysed) for path in snapshot(analysed)}


def test_no_pictures_leaves_none(study, tmp_path):
    smilestream.rescore(study, models=strength_model(tmp_path / "models", 0.01))
    smilestream.rescore(study, pictures=False)
    assert not any(b"data:image" in content for content in snapshot(study).values())


def test_what_cannot_be_scored_is_named_and_left_as_it_is(study, clip, tmp_path):
    (tmp_path / "bad.mp4").write_text("words")
    command("analyze", clip, tmp_path / "bad.mp4", "-o", study, "--no-video")
    np.save(shutil.copytree(study / "a", study / "short") / "landmarks.npy", np.zeros((5, 478, 3), np.float32))
    (shutil.copytree(study / "a", study / "cut") / "landmarks.npy").write_bytes(
        (study / "a/landmarks.npy").read_bytes()[:9999]
    )
    before = [snapshot(study / name) for name in ("smile", "short", "cut")]
    done = command("rescore", study)
    assert done.returncode == 1 and "1 of 4 complete" in done.stdout
    assert all(words in done.stderr for words in ("smile: skipped", "short: landmarks.npy and", "cut: its landmarks"))
    assert [snapshot(study / name) for name in ("smile", "short", "cut")] == before
    statuses = ["complete", "duplicate", "duplicate", "complete", "failed"]  # two are copies of the first
    assert pd.read_csv(study / "videos.csv")["status"].tolist() == statuses
    with pytest.raises(SmilestreamError, match="holds no result"):
        smilestream.rescore(tmp_path)


def test_a_full_disk_leaves_the_old_result(study):
    before = snapshot(study)
    done = command("rescore", study, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)))
    assert_one_line_error(done, "too large")
    assert snapshot(study) == before


def test_a_run_that_was_killed_while_it_replaced_the_files_is_finished_by_the_next(analysed, study, monkeypatch):
    from pathlib import Path

    replace = Path.replace

    def dying(path, target):
        if path.name == "faces.csv":
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        smilestream.rescore(study)
    with pytest.raises(SmilestreamError, match="interrupted"):
        Analysis.load(study / "a")
    smilestream.rescore(study)
    assert len(Analysis.load(study / "a").smiles) == 3 and pictures(study / "a") == pictures(analysed / "a")
