import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from media import portrait, scarfed, stranger, write_video
from running import command

import smilestream
from smilestream import Analysis, Analyzer, Frame, open_video
from smilestream.face.people import Role
from smilestream.face.tracker import FaceTracker
from smilestream.networks.models import Models
from smilestream.output.cast import NOBODY, SettledRows

BLANK = np.full_like(portrait(), 128)


def timed(pictures):
    return [Frame(rgb, i / 30) for i, rgb in enumerate(pictures)]


def analysed(tmp_path, pictures, **options):
    """The result, which rescoring must leave as it is."""
    video = write_video(tmp_path / "a.mp4", timed(pictures))
    first = smilestream.analyze(video, tmp_path / "out", video=False, landmarks=True, **options)
    assert np.isnan(first.landmarks).all(axis=(1, 2)).tolist() == first.frames["face"].isna().tolist()
    assert first.frames["frame"].nunique() == len(pictures)
    assert set(first.frames["face"].dropna()) == set(first.faces["face"]) == set(range(len(first.faces)))
    smilestream.rescore(tmp_path / "out")
    again = Analysis.load(tmp_path / "out/a")
    for table in ("frames", "smiles", "faces"):
        pd.testing.assert_frame_equal(getattr(again, table), getattr(first, table), atol=1e-4)
    return first


@pytest.fixture(scope="module")
def smiling(frames):
    return [frame.rgb for frame in frames]


def test_two_who_take_turns_are_two_and_one_who_returns_is_the_same(tmp_path, smiling):
    other = [stranger(0)] * 40 + [stranger(0.5)] * 2 + [stranger(0.8)] * 38
    result = analysed(tmp_path, smiling + other + [BLANK] * 70 + smiling)
    assert result.faces[["face", "person"]].to_numpy().tolist() == [[0, 0], [1, 1], [2, 0]]
    assert result.smiles[["face", "person"]].to_numpy().tolist() == [[0, 0], [1, 1], [2, 0]]
    assert result.summary["people"] == 2
    assert result.p_spontaneous == pytest.approx(result.smiles["p_spontaneous"][[0, 2]].mean(), abs=1e-5)
    report = (tmp_path / "out/a/report.html").read_text()
    assert (report.count('class="who">Person'), report.count("data:image")) == (2, 3)
    assert {path.name for path in (tmp_path / "out/a").iterdir()} == {*result.summary["files"], "summary.json"}


def test_people_1_leaves_out_a_passer_by_beside_or_in_place_of_the_participant(tmp_path, smiling):
    passing = stranger(1)
    pictures = [np.hstack([passing if i < 20 else BLANK, rgb]) for i, rgb in enumerate(smiling)]
    with pytest.warns(UserWarning, match="Passers-by were left out: 1"):
        result = analysed(tmp_path, pictures + [np.hstack([BLANK, passing])] * 20, people=1)
    assert len(result.faces) == len(result.smiles) == 1 and len(result.frames) == 140
    assert result.summary["frames_with_face"] == 120 and result.frames["box_left_px"].min() > 480
    assert command("analyze", tmp_path / "a.mp4", "--people", 0).returncode == 2


def test_a_face_of_two_frames_is_in_no_table(tmp_path, smiling):
    result = analysed(tmp_path, [stranger()] * 2 + [BLANK] * 5 + smiling[:30])
    assert len(result.faces) == 1 and result.frames["face"].notna().tolist() == [False] * 7 + [True] * 30
    assert result.frames.iloc[0].drop(["frame", "time_s"]).isna().all()


@pytest.mark.parametrize("shake_px", [0, 6])
def test_a_print_is_still_and_has_no_smile(tmp_path, smiling, shake_px):
    random, picture = np.random.default_rng(0), portrait(1, zoom=1.2)
    prints = (
        np.roll(picture, round(shake_px * np.sin(i / 9)), axis=1) + random.normal(0, 3, BLANK.shape) for i in range(150)
    )
    pictures = [
        np.hstack([rgb, own]).clip(0, 255).astype(np.uint8)
        for rgb, own in zip(prints, smiling + [BLANK] * 30, strict=True)
    ]
    result = analysed(tmp_path, pictures)
    assert result.faces[["still", "smiles"]].to_numpy().tolist() == [[True, 0], [False, 1]]
    assert result.summary["people"] == 1 and result.p_spontaneous is not None


def test_someone_who_is_motionless_but_for_one_smile_is_not_still(tmp_path):
    amounts = [0] * 300 + [0.3, 0.6, 0.8] + [1] * 20 + [0] * 100
    result = analysed(tmp_path, [portrait(amount) for amount in amounts])
    assert result.faces[["still", "smiles"]].to_numpy().tolist() == [[False, 1]]


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_recording_that_lies_turned_is_analysed_upright(tmp_path, smiling, quarters):
    upright = smilestream.analyze(write_video(tmp_path / "a.mp4", timed([BLANK] * 9 + smiling)))
    video = write_video(tmp_path / "b.mp4", timed(np.rot90(rgb, quarters) for rgb in [BLANK] * 9 + smiling))
    with pytest.warns(UserWarning, match=f"turned {90 * quarters}° clockwise"):
        turned = smilestream.analyze(video, tmp_path / "out")
    columns = ["box_left_px", "box_top_px", "roll_deg"]
    np.testing.assert_allclose(turned.frames[columns], upright.frames[columns], atol=3)
    columns = ["onset_s", "offset_s", "p_spontaneous"]
    np.testing.assert_allclose(turned.smiles[columns], upright.smiles[columns], atol=0.1)
    with open_video(tmp_path / "out/b/overlay.mp4") as overlay:
        assert (overlay.info.width, overlay.info.height) == (480, 360)


def test_a_camera_that_is_put_upright_after_a_moment_is_not_turned(tmp_path, smiling):
    result = analysed(tmp_path, [np.rot90(rgb, 2) for rgb in smiling[:32]] + smiling * 2)
    assert result.summary["turned_deg"] == 0 and result.summary["frames_with_face"] > 0.95 * 272


@pytest.mark.parametrize("across", [4, 8])
def test_a_gallery_is_followed_by_default(across):
    faces = Analyzer().process(Frame(np.tile(portrait(size=(240, 135)), (across, across, 1)), 0)).faces
    assert len(faces) == len(set(faces.people)) == across**2


def test_the_box_and_the_confidence():
    faces = Analyzer().process(Frame(portrait(), 0)).faces
    box = [faces.measure(f"box_{side}_px")[0] for side in ("left", "top", "width", "height")]
    np.testing.assert_allclose(box, [*faces.points[0, :, :2].min(axis=0), *np.ptp(faces.points[0, :, :2], axis=0)])
    covered = Analyzer().process(Frame(scarfed(portrait()), 0)).faces
    assert 1 > faces.measure("confidence")[0] > covered.measure("confidence")[0] > 0.5


def test_the_pages_tables_are_settled_and_it_says_when_it_leaves_faces_out(smiling):
    import zipfile

    from running import packed

    from smilestream import Settings
    from smilestream.app.limits import Limits
    from smilestream.app.webcam import Session

    session = Session(Settings(), Limits(faces=1))
    session.process(b"".join(map(packed, timed([stranger(), BLANK, *smiling[:9]]))), ())
    assert "left out" in session.process(packed(Frame(np.hstack([smiling[0]] * 2), 1)), ())["advice"]
    with zipfile.ZipFile(io.BytesIO(session.tables())) as tables:
        assert pd.read_csv(tables.open("frames.csv"))["face"][:11].fillna(-1).tolist() == [-1, -1] + [0] * 9


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sets(st.integers(0, 3)), min_size=1, max_size=12), st.sets(st.integers(0, 3)))
def test_settling_keeps_every_frame_and_only_the_cast(seen, kept):
    frames, faces = np.array([(i, face) for i, ids in enumerate(seen) for face in sorted(ids) or [NOBODY]]).T
    rows = SettledRows.of(frames, faces, {face: Role(face + 10, 0, False) for face in kept & set(faces)})
    expected = [(i, face) for i, ids in enumerate(seen) for face in sorted(f + 10 for f in ids & kept) or [NOBODY]]
    assert list(zip(frames[rows.kept], rows.face[rows.kept], strict=True)) == expected


@pytest.mark.parametrize(
    ("confidences", "faces"), [([0.79, 0.6, 0.6], 0), ([0.9, 0.55, 0.55], 1), ([0.79, 0.75, 0.7], 1)]
)
def test_a_track_that_never_looked_much_like_a_face_is_a_ghost(frames, confidences, faces):
    tracker = FaceTracker(smilestream.Settings(), Models())
    for frame, confidence in zip(frames, confidences, strict=False):
        tracker.finish([(frame, [replace(found, confidence=confidence) for found in tracker.locate(frame)[1]])])
    assert len(tracker.census.cast()[0]) == faces


@pytest.mark.parametrize("seed", [0, 1])
def test_uneven_frames_leave_one_person_one(data, seed):
    with smilestream.open_video(data / "everyday/d12.mp4") as video:
        pictures = [frame.rgb for frame in video]
    shown = np.cumsum(np.random.default_rng(seed).choice([1, 1, 1, 1, 1, 2, 12], 130)).tolist()
    analyzer, there_and_back = smilestream.Analyzer(), (pictures + pictures[::-1]) * 2
    results = list(analyzer.run(Frame(there_and_back[i], i / 30) for i in shown))
    assert {person for result in results for person in result.faces.people} == {0}
    assert {role.person for role in analyzer.cast().values()} == {0}
