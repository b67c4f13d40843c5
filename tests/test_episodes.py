"""The second half, on landmarks that are blended between the made portrait's rest and its smile."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from media import portrait, smile_curve
from running import command

import smilestream
from smilestream import Analyzer, Frame
from smilestream.face import topology
from smilestream.face.align import align, canonical_head
from smilestream.face.tracked import FACT, Tracked, unknown_facts
from smilestream.networks.models import Models
from smilestream.output.overlay import Overlay, face_headline
from smilestream.smile.stream import SmileStream
from smilestream.video.frame import Unseen

quick = settings(max_examples=15, derandomize=True, deadline=None)
HEAD = canonical_head().points
JAW = np.isin(np.arange(len(HEAD)), topology.INNER_LOWER_LIP[1:-1] + topology.OUTER_LOWER_LIP[1:-1] + [topology.CHIN])


@pytest.fixture(scope="module")
def shapes():
    return [align(Analyzer().process(Frame(portrait(amount), 0)).faces.points).points[0] for amount in (0, 1)]


@pytest.fixture(scope="module")
def play(shapes):
    def play(curve, end_s, start_s=0, rate=30, change=lambda points, t: points, stalled=lambda t: False, **options):
        """Every frame's faces, and the smiles."""
        frames, stream = [], SmileStream(Models(), **options)
        for index in range(round(start_s * rate), round(end_s * rate)):
            t, facts = index / rate, unknown_facts(1)
            facts[0, FACT["repeated"]] = stalled(t)
            points = 100 * change(shapes[0] + np.float32(curve(t)) * (shapes[1] - shapes[0]), t)[None] + 200
            frames.append(Tracked(Unseen(t), index, [0], frames[-1].points if stalled(t) else points, facts))
        results = stream.push(frames)
        return [r.faces for r in results], [smile for r in results for smile in r.smiles] + stream.finish()

    return play


def held(t):
    return smile_curve(t, 1, 99)


def talking(points, t):
    return points + np.float32(JAW[:, None] * (0, 0.04 * (1 + np.sin(2 * np.pi * 4 * t)), 0))


def test_someone_whose_rest_looks_like_a_smile_has_their_own_smiles_counted(play):
    faces, smiles = play(lambda t: 0.8 + 0.6 * smile_curve(t % 6, 3, 4.5), 12)
    assert faces[0].smile[0] > 0.9
    assert [(round(s.onset_s), s.cut_start, s.verdict is None) for s in smiles] == [
        (3, False, False),
        (9, False, False),
    ]
    assert face_headline(faces[200], 0)[0] == "Smile-like"


def test_a_one_sided_smile_counts(play, shapes):
    _, (smile,) = play(
        lambda t: 0.55 * smile_curve(t), 4, change=lambda points, t: np.where(HEAD[:, :1] > 0, points, shapes[0])
    )
    assert smile.peak_smile < 0.75 and smile.asymmetry_iod > 0.05


@pytest.mark.parametrize("rate", [15, 30, 60])
def test_smiles_with_a_short_partial_return_between_them_are_separate(play, rate):
    _, smiles = play(lambda t: max(0.15 * (t > 1), smile_curve(t % 1.5, 0.5, 1.25, 0.15)), 4.5, rate=rate)
    assert [round(smile.onset_s, 1) for smile in smiles] == pytest.approx([0.5, 2, 3.5], abs=0.11)


@pytest.mark.parametrize("wobble", [0, 0.35])
def test_a_smile_that_is_held_or_laughed_through_is_one(play, wobble):
    _, (smile,) = play(lambda t: smile_curve(t, 1, 31) * (1 - wobble + wobble * np.cos(20 * t)), 33, rate=20)
    assert smile.offset_s == pytest.approx(31.3, abs=0.3)


def test_a_blink_does_not_change_the_strength(play):
    def blinking(points, t):
        points[np.setdiff1d(topology.EYES, topology.RIGID), 1] *= t < 0.1
        return points

    strengths = [faces.smile[0] for faces in play(lambda t: 0.25, 0.2, change=blinking)[0]]
    assert np.ptp(strengths) < 0.02 and 0.1 < strengths[0] < 0.9


@quick
@given(st.integers(0, 10), st.floats(3.4, 8), st.floats(0, 1.6))
def test_a_verdict_depends_on_its_own_rise_alone(play, dropped, end_s, later):
    (plain,) = play(held, 4)[1]
    faces, smiles = play(lambda t: held(t) if t < 3.4 else later, end_s, dropped / 30)
    assert smiles[0].p_spontaneous == pytest.approx(plain.p_spontaneous, abs=1e-4)
    assert faces[100 - dropped].verdicts[0].p_spontaneous == smiles[0].p_spontaneous


@pytest.mark.parametrize("fall_s", [1.8, 5])
def test_the_overlay_tells_provisional_from_final_and_ends_on_the_rows_number(play, fall_s):
    faces, (smile,) = play(lambda t: smile_curve(t, 1, fall_s), 7)
    shown = [face_headline(own, 0) for own in faces]
    assert {detail for _, detail in shown if "%" in detail and not detail.startswith("so far")} == {
        f"{smile.p_spontaneous:.0%} likely spontaneous"
    }
    assert shown[50][0] == "Smiling…" and shown[-1][0] == "No smile"
    assert all(title != "No smile" for (title, _), own in zip(shown, faces, strict=True) if own.smile[0] > 0.5)


def test_speech_is_no_smile_and_a_smile_during_it_is_scored(play):
    faces, (smile,) = play(lambda t: smile_curve(t, 3, 6), 8, change=talking)
    assert all(own.measure("speaking")[0] for own in faces[30:])
    assert smile.speaking and smile.p_spontaneous is not None
    faces, (silent,) = play(lambda t: smile_curve(t, 1, 1.5, 0.15), 3)
    assert not silent.speaking and not any(own.measure("speaking")[0] for own in faces)


def test_speech_after_the_window_leaves_the_verdict(play):
    _, (smile,) = play(held, 6, change=lambda points, t: talking(points, t) if t > 3.4 else points)
    assert smile.speaking and smile.p_spontaneous == pytest.approx(play(held, 6)[1][0].p_spontaneous, abs=1e-4)


@pytest.mark.parametrize(
    ("options", "seen"),
    [
        ({"start_s": 1.07}, True),
        ({"start_s": 1.23}, False),
        ({"start_s": 2}, False),
        ({"stalled": lambda t: 0.9 < t < 1.3}, False),
        ({"stalled": lambda t: 0.2 < t < 1.0}, True),
        ({"stalled": lambda t: round(30 * t) % 2}, True),
    ],
)
def test_only_a_rise_whose_steepest_part_is_missing_gets_no_verdict(play, options, seen):
    _, (smile,) = play(held, 4, **options)
    assert smile.no_verdict_reason == (None if seen else "rise not seen")
    assert smile.cut_start == ("start_s" in options)


def test_a_higher_threshold_finds_fewer_smiles(play):
    def ever_broader(t):
        return (0.2 + 0.15 * (t // 3)) * smile_curve(t % 3, 0.5, 2)

    loose, usual, strict = (len(play(ever_broader, 18, threshold=t)[1]) for t in (0.2, 0.6, 0.97))
    assert 6 >= loose > usual > strict


def test_the_threshold_on_every_interface(clip, tmp_path):
    def found():
        summary = smilestream.Analysis.load(tmp_path / "smile").summary
        return summary["smiles"], summary["settings"]["smile_threshold"]

    smilestream.analyze(clip, tmp_path, video=False, landmarks=True, smile_threshold=0.9999)
    assert found() == (0, 0.9999)
    command("rescore", tmp_path, "--smile-threshold", 0.5)
    assert found() == (1, 0.5)
    command("analyze", clip, "-o", tmp_path, "--no-video", "--landmarks")
    assert found() == (1, 0.6)
    for arguments in (["analyze", clip], ["rescore", tmp_path], ["live", clip], ["app"]):
        done = command(*arguments, "--smile-threshold", 75)
        assert done.returncode == 2 and "between 0 and 1" in done.stderr


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.integers(240, 900),
    st.integers(240, 900),
    st.lists(st.tuples(*[st.floats(0.1, 0.9)] * 3), min_size=1, max_size=4),
)
def test_no_card_covers_eyes_or_a_mouth(width, height, placed):
    points = np.stack([HEAD * size * min(width, height) / 2 + (x * width, y * height, 0) for x, y, size in placed])
    ids = list(range(len(points)))
    (result,) = SmileStream(Models()).push([Tracked(Unseen(0), 0, ids, points, unknown_facts(len(ids)))])
    features = points[:, topology.EYES + topology.OUTER_LIPS, :2].reshape(-1, 2)
    scene = Overlay((width, height)).scene(result.faces)
    assert sum(text.text.startswith("#") for text in scene.texts) == len(ids)
    for box in scene.boxes:
        assert not ((features > box.xywh[:2]) & (features < np.add(box.xywh[:2], box.xywh[2:]))).all(axis=1).any()


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from([3, 10, 30]), st.sampled_from([0.1, 0.6, 0.95]))
def test_any_movement_gives_smiles_in_order_whose_final_verdicts_stay(play, seed, rate, threshold):
    random = np.random.default_rng(seed)
    knots, amounts, spoken = (
        random.exponential(0.5, 30).cumsum(),
        random.uniform(-0.3, 1.5, 30),
        random.random(12) < 0.2,
    )

    def change(points, t):
        points[topology.EYES, 1] *= (t + seed) % 3 < 2
        return talking(points, t) if spoken[int(t)] else points

    faces, smiles = play(lambda t: np.interp(t, knots, amounts), 12, rate=rate, change=change, threshold=threshold)
    assert all(smile.onset_s <= smile.apex_s <= smile.offset_s for smile in smiles)
    assert all(a.offset_s <= b.onset_s + 0.1 for a, b in itertools.pairwise(smiles))
    shown = {own.verdicts[0].p_spontaneous for own in faces if own.verdicts[0].final}
    assert shown <= {smile.p_spontaneous for smile in smiles}
