import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from media import portrait
from running import analyse
from scipy.spatial.transform import Rotation

from smilestream import Analyzer, Frame, Settings
from smilestream.face.align import align, canonical_head, mirror
from smilestream.face.tracked import unknown_facts
from smilestream.networks.models import Models
from smilestream.signals.catalogue import COLUMN, SIGNALS
from smilestream.signals.meter import Meter
from smilestream.signals.mouth import mouth_shape

angles = st.floats(-50, 50)


def measure(pixels):
    return Meter(Models())(pixels, unknown_facts(1)).signals[0]


@pytest.fixture(scope="module")
def face():
    return Analyzer().process(Frame(portrait(), 0)).faces.points


@settings(max_examples=30, derandomize=True, deadline=None)
@given(angles, angles, angles, st.floats(0.2, 20), st.floats(-2000, 2000))
def test_alignment_removes_position_size_and_pose(face, a, b, c, scale, shift):
    moved = scale * face @ Rotation.from_euler("xyz", [a, b, c], degrees=True).as_matrix() + shift
    np.testing.assert_allclose(align(moved).points, align(face).points, atol=1e-4)


@pytest.mark.parametrize(("axis", "name", "nose_goes"), [("y", "yaw_deg", (0, 1)), ("x", "pitch_deg", (1, -1))])
def test_yaw_is_to_the_persons_left_and_pitch_is_up(axis, name, nose_goes):
    head = canonical_head().points
    turned = head @ Rotation.from_euler(axis, -20, degrees=True).as_matrix().T
    nose = head[:, 2].argmin()
    assert (turned - head)[nose, nose_goes[0]] * nose_goes[1] > 0
    assert measure(100 * turned[None])[COLUMN[name]] == pytest.approx(20, abs=0.01)


def test_mirroring_swaps_left_and_right_and_nothing_else(face):
    before, after = measure(face), measure(mirror(face))
    for name in (
        signal.name
        for signal in SIGNALS
        if signal.name.endswith(("_iod", "_deg")) or signal.name in ("smile", "iod_px")
    ):
        value = before[COLUMN[name]]
        twin = name.replace("left", "right") if "left" in name else name.replace("right", "left")
        assert after[COLUMN[twin]] == pytest.approx(-value if name in ("yaw_deg", "roll_deg") else value, abs=1e-4)


def test_left_is_the_persons_own(face):
    from smilestream.face.topology import LEFT_CORNER, RIGHT_CORNER

    assert face[0, LEFT_CORNER, 0] > face[0, RIGHT_CORNER, 0]
    pulled = face.copy()
    pulled[0, LEFT_CORNER, :2] += (4, -4)
    change = measure(pulled) - measure(face)
    assert change[COLUMN["corner_left_iod"]] > 0.05
    assert change[COLUMN["corner_right_iod"]] == 0


def test_mouth_landmarks_are_the_papers(face):
    x, y = mouth_shape(align(face).points)[0].T
    np.testing.assert_allclose(np.diff(x[:16]), (x[15] - x[0]) / 15, atol=1e-6)
    np.testing.assert_allclose(x[16:], x[14:0:-1])
    assert x[0] == pytest.approx(-x[15])
    assert y[[7, 8, 22, 23]].mean() == pytest.approx(0, abs=1e-6)
    assert (y[16:] > y[14:0:-1]).all()


def test_the_frames_shape_does_not_change_the_measures():
    wide, tall = (
        Analyzer().process(Frame(portrait(size=size), 0)).faces.signals[0] for size in ((900, 400), (300, 400))
    )
    np.testing.assert_allclose(wide[1:3], tall[1:3], atol=0.015)


@pytest.mark.parametrize("centre", [(0.08, 0.15), (0.5, 0.5), (0.9, 0.85)])
def test_a_face_100_pixels_high_in_1080p_is_found(centre):
    faces = Analyzer().process(Frame(portrait(size=(1920, 1080), centre=centre, zoom=0.185), 0)).faces
    assert len(faces) == 1
    assert np.ptp(faces.points[0, :, 1]) <= 100


def _paste(canvas, head, x, y=40):
    canvas[y : y + head.shape[0], x : x + head.shape[1]] = head
    return canvas


def _heads():
    first = portrait(1, (130, 170), zoom=1.4)
    return first, cv2.convertScaleAbs(portrait(0, (130, 170), zoom=1.4)[:, ::-1], alpha=0.6)


def test_two_faces_keep_their_ids_when_they_cross():
    front, back = _heads()
    canvases = (np.full((250, 640, 3), 128, np.uint8) for _ in range(90))
    results, _ = analyse(
        Frame(_paste(_paste(c, back, 480 - 5 * i), front, 30 + 5 * i), i / 30) for i, c in enumerate(canvases)
    )
    assert {face for result in results for face in result.faces.ids} == {0, 1}
    assert results[0].faces.points[0, 0, 0] < results[0].faces.points[1, 0, 0]
    assert results[-1].faces.points[0, 0, 0] > results[-1].faces.points[1, 0, 0]


@pytest.mark.parametrize(("away_s", "ids"), [(0.3, {0}), (1.0, {0}), (2.5, {0, 1})])
def test_an_id_survives_only_a_short_occlusion(frames, away_s, ids):
    results, _ = analyse(Frame(f.rgb * np.uint8(not 0.5 < f.time_s < 0.5 + away_s), f.time_s) for f in frames)
    assert {face for result in results for face in result.faces.ids} == ids


def test_a_cut_to_someone_else_in_the_same_place_starts_a_new_face():
    first, other = (_paste(np.full((250, 400, 3), 128, np.uint8), head, 130) for head in _heads())
    results, smiles = analyse(Frame(first if i < 30 else other, i / 30) for i in range(60))
    assert [result.faces.ids for result in results] == [[0]] * 30 + [[1]] * 30
    assert [(smile.face, smile.cut_end) for smile in smiles] == [(0, True)]
    assert all(np.isnan(result.faces.p_spontaneous[0]) for result in results[30:])


def test_max_faces_says_when_it_leaves_someone_out():
    frame = Frame(np.hstack([portrait()] * 3), 0)
    for limit, left_out in ((2, True), (3, False)):
        analyzer = Analyzer(Settings(max_faces=limit))
        assert (len(analyzer.process(frame).faces), analyzer.left_out) == (limit, left_out)


def test_an_empty_picture_is_searched_less_and_less_and_whoever_comes_back_is_found(monkeypatch):
    from smilestream.face import landmarker

    looks, detect, analyzer = [], landmarker.detect, Analyzer()
    monkeypatch.setattr(
        landmarker, "detect", lambda net, frame, view: looks.append(frame.time_s) or detect(net, frame, view)
    )
    small, found = portrait(size=(960, 540), centre=(0.8, 0.3), zoom=0.2), []
    for time_s in np.arange(0, 22, 0.1):
        rgb = small.copy() if not 1 <= time_s < 20 else np.full_like(small, small[0, 0])
        rgb[400:, int(10 * max(time_s, 8)) :][:, :12] = 0  # from 8 s on, something moves
        found += [time_s] * len(analyzer.process(Frame(rgb, time_s)).faces)
    still, moving, deserted = (sum(start <= t < start + 2 for t in looks) for start in (5.95, 8.55, 14.95))
    assert still <= 3 and moving >= 15 and deserted <= 8
    assert found[0] == 0 and 20 <= min(t for t in found if t > 2) < 21
