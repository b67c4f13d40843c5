import av
import numpy as np
import pandas as pd
import pytest
from running import analyse, command

from smilestream import Analysis, Frame, open_video
from smilestream.face import topology
from smilestream.networks.models import Models
from smilestream.signals.mouth import mouth_shape
from smilestream.signals.perception import PerceptionModel

FRAMES = {
    **{"single_face": 72, "WolfgangLanger_Pexels": 472, "face_noface": 169, "no_face": 95, "rotated_smile": 72},
    **{"live_smile": 72, "two_faces": 72, "yes": 65, "dolbyVision-hdr": 4, "sample_rotate_and_reflect": 30},
    **{"chrome57": 185, "cursed-vfr": 63, "sar_2x1": 150},
}


@pytest.fixture(scope="module")
def results(data, tmp_path_factory):
    output = tmp_path_factory.mktemp("real")
    done = command("analyze", data / "videos", "-o", output, "--landmarks")
    assert done.returncode == 0, done.stderr
    return output


def load(path):
    with open_video(path) as video:
        return list(video)


@pytest.mark.parametrize("name", FRAMES)
def test_every_frame_has_its_row_and_its_place_in_the_overlay(data, results, name):
    analysis, source = Analysis.load(results / name), next((data / "videos").glob(f"{name}.*"))
    times = analysis.frames.groupby("frame")["time_s"].first()
    assert len(times) == analysis.summary["frames"] == FRAMES[name]
    with open_video(results / name / "overlay.mp4") as overlay:
        np.testing.assert_allclose([frame.time_s for frame in overlay], times, atol=0.001)
        assert (overlay.info.width, overlay.info.height) == (
            analysis.summary["input"]["width"],
            analysis.summary["input"]["height"],
        )
        assert overlay.info.duration_s == pytest.approx(
            analysis.summary["input"]["duration_s"] or times.max(), abs=0.15
        )
    with av.open(source) as before, av.open(results / name / "overlay.mp4") as after:
        assert len(after.streams.audio) == min(len(before.streams.audio), 1)


@pytest.mark.parametrize("name", ["single_face", "WolfgangLanger_Pexels"])
def test_landmarks_match_mediapipes(data, results, name):
    theirs = np.load(data / f"mediapipe/{name}.npy")[..., :2]
    eye_distance = np.linalg.norm(theirs[:, topology.LEFT_EYE_OUTER] - theirs[:, topology.RIGHT_EYE_OUTER], axis=1)
    errors = np.linalg.norm(Analysis.load(results / name).landmarks[..., :2] - theirs, axis=2) / eye_distance[:, None]
    lips, eyes = topology.INNER_LIPS + topology.OUTER_LIPS, topology.LEFT_EYE + topology.RIGHT_EYE
    for group in (slice(None), lips, eyes, topology.LEFT_IRIS + topology.RIGHT_IRIS):
        assert np.nanmedian(errors[:, group].mean(axis=1)) < 0.005


def test_faces_are_found_where_they_are(results):
    videos = pd.read_csv(results / "videos.csv", index_col="video")
    assert videos.loc[["no_face", "face_noface", "yes", "two_faces"], "frames_with_face"].tolist() == [0, 72, 65, 72]
    assert videos.loc[["two_faces", "WolfgangLanger_Pexels"], "faces"].tolist() == [2, 1]


def test_one_smile_is_the_same_however_it_was_stored(results):
    strength = Analysis.load(results / "single_face").frames["smile"]
    assert strength[:10].max() < 0.1 and strength[35:60].min() > 0.9
    smiles = pd.read_csv(results / "smiles.csv", index_col="video")[["onset_s", "apex_s", "offset_s"]]
    for name in ("rotated_smile", "live_smile"):
        np.testing.assert_allclose(smiles.loc[name], smiles.loc["single_face"], atol=0.1)


def test_a_clip_and_its_reverse_are_one_symmetric_smile(data):
    frames = load(data / "videos/single_face.mp4")[:55]
    _, (smile,) = analyse(Frame(frame.rgb, i / 30) for i, frame in enumerate(frames + frames[-2::-1]))
    assert smile.offset_s == pytest.approx(108 / 30 - smile.onset_s, abs=0.1)


def test_a_cut_between_two_masked_faces_mixes_nobody(data):
    frames = [frame for name in ("10_fg_1", "11_fg_1", "12_fg_1") for frame in load(data / f"pedfe/clips/{name}.avi")]
    _, smiles = analyse(Frame(frame.rgb, i / 30) for i, frame in enumerate(frames))
    assert [smile.face for smile in smiles] == [0, 1, 2]


def test_the_shipped_perception_model_predicts_ferplus(data):
    from smilestream.training.ferplus import read_faces

    faces, model = read_faces(data / "ferplus/landmarks.npz"), PerceptionModel(Models())
    shares = faces.shares[faces.is_test][:, [faces.emotions.index(name) for name in model.emotions]]
    assert -(shares * np.log(model(mouth_shape(faces.points[faces.is_test])))).sum(axis=1).mean() <= 1.32
