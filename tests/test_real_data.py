import os

import av
import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from running import analyse, command

from smilestream import Analysis, Analyzer, Frame, open_video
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
    """Parallel workers share it, and the second finds it up to date."""
    own = tmp_path_factory.getbasetemp()
    output = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "real"
    with FileLock(output.with_suffix(".lock")):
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
        size = np.array([analysis.summary["input"][side] for side in ("width", "height")])
        np.testing.assert_allclose((overlay.info.width, overlay.info.height), size * min(960 / size.max(), 1), atol=2)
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
    assert -(shares * np.log(model(mouth_shape(faces.points[faces.is_test])))).sum(axis=1).mean() <= 1.29


@pytest.fixture(scope="module")
def awkward(data, tmp_path_factory):
    output = tmp_path_factory.mktemp("awkward")
    names = ["speakers", "gallery", "sideways", "upside_down", "poster", "masked", "mouth_out_of_frame"]
    names += ["squeezed", "frozen_rise"]
    inputs = [data / f"awkward/{name}.mp4" for name in names]
    assert command("analyze", *inputs, data / "everyday", "-o", output, "--no-video").returncode == 0
    return lambda name: Analysis.load(output / name)


def test_people_who_take_turns_are_told_apart(awkward):
    speakers = awkward("speakers")
    seen = speakers.frames.merge(speakers.faces, on="face")
    people = seen.groupby(seen["frame"] // 90)["person"]
    assert people.unique().map(list).tolist() == [[0], [1], [0], [2], [1], [3], [4], [3]]
    assert speakers.summary["frames_with_face"] >= 0.99 * (720 - 29)  # the other frames are black
    assert [awkward("gallery").summary[key] for key in ("faces", "people", "faces_left_out")] == [16, 16, False]


@pytest.mark.parametrize("name", ["d3", "d12", "d14", "d19", "d20"])
def test_someone_who_grimaces_and_turns_is_one_face(awkward, name):
    assert awkward(name).faces[["person", "still"]].to_numpy().tolist() == [[0, False]]
    assert awkward(name).frames["mouth_visible"].mean() > 0.99


def test_turned_printed_and_covered_faces(awkward, results):
    upright = Analysis.load(results / "single_face").smiles[["onset_s", "apex_s", "offset_s", "p_spontaneous"]]
    for name, turn_deg in (("sideways", 270), ("upside_down", 180)):
        assert [awkward(name).summary[key] for key in ("turned_deg", "frames_with_face")] == [turn_deg, 72]
        np.testing.assert_allclose(awkward(name).smiles[upright.columns], upright, atol=0.1)
    assert awkward("poster").smiles.empty and sorted(awkward("poster").faces["still"]) == [False, True]
    hand = Analysis.load(results / "WolfgangLanger_Pexels").frames.query("3.5 <= time_s <= 5")
    for frames in (awkward("masked").frames, awkward("mouth_out_of_frame").frames, hand):
        assert frames["face"].notna().all() and not frames["mouth_visible"].any() and frames["smile"].isna().all()


def test_everyday_smiles_are_counted_as_they_were_labelled(data, awkward, results):
    labels = pd.read_csv(data / "everyday/smiles.csv")
    for name in ("d3", "d12", "d14", "d19", "d20"):
        own, rows = labels[labels["path"] == f"{name}.mp4"], awkward(name).smiles
        meets = np.less.outer(own["start_s"].values, rows["offset_s"].values)
        meets &= np.greater.outer(own["end_s"].values, rows["onset_s"].values)
        clear = meets[own["kind"] == "smile"]
        assert meets.any(axis=0).all() and (clear.sum(axis=1) == 1).all() and (clear.sum(axis=0) <= 1).all()
    assert len(awkward("squeezed").smiles) == 1
    assert awkward("frozen_rise").smiles["no_verdict_reason"].tolist() == ["rise not seen"]
    assert Analysis.load(results / "WolfgangLanger_Pexels").smiles["onset_s"].min() > 3  # she cries before
    assert awkward("d20").frames["speaking"].mean() > 0.8 and not awkward("d19").frames["speaking"].any()


def test_every_awkward_container_gives_the_same_smile_or_says_why_not(data, results, tmp_path):
    folder, same = data / "awkward", ["late_picture.mkv", "second_stream.mkv", "slow_motion.mp4", "no_clock.mjpeg"]
    inputs = [folder / name for name in (*same, "folder", "clock_wrap.ts", "lost_packets.ts")]
    errors = command("analyze", *inputs, "-o", tmp_path, "--no-video").stderr.splitlines()
    assert (
        len(errors) == 2
        and "give --fps" in "".join(errors)
        and "lost_packets.ts: The video is damaged at about 8." in "".join(errors)
    )
    command(
        "analyze", folder / "no_clock.mjpeg", folder / "sequence/frame%d.jpg", "-o", tmp_path, "--no-video", "--fps", 30
    )
    expected = Analysis.load(results / "single_face").smiles[["onset_s", "apex_s", "offset_s", "p_spontaneous"]]
    for name in (*(name.partition(".")[0] for name in same), "camcorder", "raspberry", "sequence"):
        np.testing.assert_allclose(Analysis.load(tmp_path / name).smiles[expected.columns], expected, atol=0.1)
    assert Analysis.load(tmp_path / "late_picture").summary["input"]["offset_s"] == pytest.approx(2, abs=0.01)


def test_photographs_get_a_face_and_a_visible_mouth(data):
    paths = sorted(data.glob("genki/images/*"))[::3]
    found = [faces for path in paths if len(faces := Analyzer().process(load(path)[0]).faces)]
    assert len(found) >= 0.995 * len(paths) and np.mean([faces.hidden.all() for faces in found]) < 0.02
