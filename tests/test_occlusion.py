import json

import numpy as np
import pytest
from media import portrait, scarfed, write_video
from running import analyse, packed

import smilestream
from smilestream import Analyzer, Frame, Settings
from smilestream.networks.models import Models

MOUTH = "smile|mouth_(extent|angle)|dental|corner|^p_"


def covered(frames, start_s, end_s):
    return [Frame(scarfed(f.rgb), f.time_s) if start_s <= f.time_s < end_s else f for f in frames]


def test_a_covered_mouth_has_no_measures_and_its_time_does_not_count(frames, tmp_path):
    result = smilestream.analyze(write_video(tmp_path / "a.mp4", covered(frames, 3, 9)), tmp_path)
    assert result.frames["mouth_visible"].tolist() == [True] * 90 + [False] * 30
    hidden = result.frames[90:]
    assert hidden.filter(regex=MOUTH).isna().all(axis=None) and hidden.filter(regex="eye|yaw|box").notna().all(
        axis=None
    )
    assert result.faces[["tracked_s", "mouth_visible_s"]].to_numpy().tolist() == [pytest.approx([4, 3], abs=1e-3)]
    assert result.smiles["verdict"].notna().tolist() == [True]
    assert "nan" not in (tmp_path / "a/report.html").read_text().split("</style>")[1].split("<img")[0]


@pytest.mark.parametrize(("start_s", "end_s"), [(0, 1.7), (0.9, 1.2), (1.1, 1.4), (0.5, 1.5)])
def test_a_smile_whose_rise_was_hidden_gets_no_verdict(frames, start_s, end_s):
    _, (smile,) = analyse(covered(frames, start_s, end_s))
    assert (smile.p_spontaneous, smile.no_verdict_reason) == (None, "mouth hidden")


@pytest.mark.parametrize(("start_s", "end_s"), [(0, 0.3), (2.2, 2.4)])
def test_a_moments_cover_away_from_the_rise_costs_nothing(frames, start_s, end_s):
    _, (smile,) = analyse(covered(frames, start_s, end_s))
    assert smile.p_spontaneous == pytest.approx(analyse(frames)[1][0].p_spontaneous, abs=0.1)


@pytest.mark.parametrize(("change", "hidden"), [(lambda rgb: rgb[:205], True), (lambda rgb: rgb // 5, False)])
def test_the_frames_edge_hides_a_mouth_and_dim_light_does_not(change, hidden):
    assert Analyzer().process(Frame(change(portrait()), 0)).faces.hidden.tolist() == [hidden]


def test_the_page_is_told(frames):
    from smilestream.app.limits import Limits
    from smilestream.app.webcam import Session
    from smilestream.output.overlay import LAYERS

    reply = Session(Settings(), Limits()).process(packed(covered(frames, 0, 9)[0]), LAYERS)
    assert "Uncover" in reply["advice"] and (reply["face"]["detail"], reply["face"]["smile"]) == ("mouth hidden", None)
    json.dumps(reply, allow_nan=False)


@pytest.mark.slow
def test_training_makes_labelled_scenes_and_a_network_that_the_tracker_runs(clip, tmp_path):
    from smilestream.training.look import fit_variation
    from smilestream.training.occlusion.fit import fit_occlusion
    from smilestream.training.occlusion.scenes import portraits, scenes

    crops, shares, maps = made = scenes(portraits(clip), 200, seed=0)
    logits = Models()["face_occlusion"](crops)[0]
    assert (logits[shares > 0.4] > 0).mean() > 0.9 > 0.1 > (logits[shares == 0] > 0).mean()
    assert maps[shares > 0.4].mean() > 3 * maps[shares == 0].mean()
    fit_occlusion(list(made), 40, tmp_path, lambda *_: None)
    learned = Models(tmp_path)["face_occlusion"](crops)[0]
    assert learned[shares > 0.4].mean() > learned[shares == 0].mean() + 1

    (tmp_path / "clips.csv").write_text(f"path,label,subject\n{clip},posed,1")
    directions = np.load(fit_variation(tmp_path / "clips.csv", tmp_path))
    np.testing.assert_allclose(directions @ directions.T, np.eye(10), atol=1e-4)
