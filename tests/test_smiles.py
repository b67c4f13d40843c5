from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from media import portrait, smile_curve, smiling_frames
from running import analyse

from smilestream import Analyzer, Frame, SmilestreamError
from smilestream.signals.history import History
from smilestream.smile.windows import samples

quick = settings(max_examples=50, derandomize=True, deadline=None)


@quick
@given(st.lists(st.floats(0.002, 0.5), min_size=1, max_size=40), st.sampled_from([1, 5, 30]), st.floats(0, 1e4))
def test_resampling_follows_the_timestamps(steps, rate, start):
    history, times = History((1,), span_s=np.inf), start + np.cumsum([0, *steps])
    for t in times:
        history.append(t, 3 * (t - start))
    last = int(sum(steps) * rate)
    found = samples(history, rate, last + 1, start + last / rate, start)[:, 0]
    np.testing.assert_allclose(found, 3 * np.arange(last + 1) / rate, atol=0.004)


@quick
@given(st.integers(1, 300), st.integers(-5, 310))
def test_the_ring_holds_the_latest_samples_and_pads_with_the_first(count, since):
    history = History((), span_s=16 / 5)
    for sample in range(count):
        history.append(sample / 5, sample)
    expected = [min(max(i, since, 0), count - 1) for i in range(count - 16, count)]
    assert samples(history, 5, 16, (count - 1) / 5, since / 5).tolist() == pytest.approx(expected)
    assert len(history.times) <= 64


@quick
@given(st.integers(0, 500))
def test_the_ring_grows_to_hold_a_long_smile(start):
    history = History((), span_s=10)
    for frame in range(1000):
        history.hold_s = start if frame >= start else np.inf
        history.append(frame, frame)
    assert history.rows[history.since(start)].tolist() == list(range(start, 1000))


def test_one_smile_is_found_timed_and_judged(frames):
    results, (smile,) = analyse(frames)
    assert (smile.onset_s, smile.apex_s, smile.offset_s) == pytest.approx((1.07, 1.33, 2.93), abs=0.12)
    assert not smile.cut_start and not smile.cut_end
    assert smile.verdict in ("spontaneous", "posed", "uncertain")
    assert max(smile.emotions, key=smile.emotions.get) == "happy"
    assert smile.amplitude_iod > 0.1
    assert smile.onset_speed_iod_s == pytest.approx(smile.offset_speed_iod_s, rel=0.25)
    p = np.array([result.faces.p_spontaneous[0] for result in results])
    assert np.isnan(p[:36]).all() and np.isnan(p[92:]).all() and np.isfinite(p[50:80]).all()


def test_run_and_process_give_the_same_results(frames):
    results, smiles = analyse(frames)
    analyzer = Analyzer()
    singly = [analyzer.process(frame) for frame in frames]
    for a, b in zip(results, singly, strict=True):
        assert (a.index, a.faces.ids, len(a.smiles)) == (b.index, b.faces.ids, len(b.smiles))
        for name in ("points", "smile", "p_spontaneous", "signals", "emotions"):
            np.testing.assert_allclose(getattr(a.faces, name), getattr(b.faces, name), atol=1e-3)
    (live,) = [smile for result in singly for smile in result.smiles]
    for name, value in asdict(smiles[0]).items():
        assert getattr(live, name) == pytest.approx(value, abs=1e-4)


def test_a_frames_probability_never_depends_on_later_frames(frames):
    whole, part = analyse(frames)[0], analyse(frames[:60])[0]
    np.testing.assert_allclose(
        *([r.faces.p_spontaneous[0] for r in results[:60]] for results in (whole, part)), atol=1e-5
    )


@pytest.mark.parametrize("curve", [lambda t: 0, lambda t: 1.0 < t < 1.14], ids=["rest", "flicker"])
def test_no_smile_gets_no_verdict(curve):
    results, smiles = analyse(smiling_frames(2, curve=curve))
    assert not smiles
    assert all(np.isnan(result.faces.p_spontaneous[0]) for result in results)


def test_a_clip_shorter_than_a_window_gets_its_verdict_and_is_marked_as_cut(frames):
    _, (smile,) = analyse(frames[27:54])
    assert smile.p_spontaneous is not None
    assert (smile.cut_start, smile.cut_end, smile.offset_speed_iod_s) == (False, True, None)


def test_a_smile_whose_rise_was_not_seen_is_kept_without_a_verdict(frames):
    _, (smile,) = analyse(frames[50:])
    assert (smile.cut_start, smile.p_spontaneous, smile.no_verdict_reason) == (True, None, "rise not seen")


def test_a_gap_in_time_is_never_bridged(frames):
    after_gap = [Frame(frame.rgb, frame.time_s + 5) for frame in frames[60:]]
    _, (first, second) = analyse(frames[:60] + after_gap)
    assert first.cut_end and second.cut_start
    assert second.onset_s == pytest.approx(7)


def test_repeated_timestamps_keep_their_rows_and_add_no_sample(frames):
    results, (smile,) = analyse(frame for frame in frames for _ in range(2))
    assert len(results) == 2 * len(frames)
    assert smile.p_spontaneous == pytest.approx(analyse(frames)[1][0].p_spontaneous, abs=0.1)


def test_two_smiles_are_two_episodes():
    _, smiles = analyse(smiling_frames(6, 15, curve=lambda t: smile_curve(t % 3, 0.6, 1.5)))
    assert [round(smile.onset_s) for smile in smiles] == [1, 4]


@pytest.mark.parametrize(
    ("options", "reason"), [({"rate": 5}, "frame rate too low"), ({"zoom": 0.21}, "face too small")]
)
def test_a_withheld_verdict_says_why(options, reason):
    results, (smile,) = analyse(smiling_frames(**options))
    assert (smile.p_spontaneous, smile.verdict, smile.no_verdict_reason) == (None, None, reason)
    assert np.isnan(np.concatenate([result.faces.p_spontaneous for result in results])).all()


def test_a_turned_face_gets_no_verdict(frames):
    from scipy.spatial.transform import Rotation

    from smilestream.face.tracked import one_face
    from smilestream.networks.models import Models
    from smilestream.smile.stream import SmileStream

    points = np.concatenate([result.faces.points for result in analyse(frames)[0]])
    turned = points @ Rotation.from_euler("y", 50, degrees=True).as_matrix()
    pushed = SmileStream(Models()).push(one_face(np.array([frame.time_s for frame in frames]), turned))
    assert [smile.no_verdict_reason for result in pushed for smile in result.smiles] == ["face turned too far"]


def test_wrong_frames_are_refused():
    with pytest.raises(SmilestreamError, match="uint8"):
        Frame(portrait() / 255, 0)
    with pytest.raises(SmilestreamError, match="backwards"):
        analyse([Frame(portrait(), 1), Frame(portrait(), 0)])


def test_a_caller_may_reuse_its_buffer(frames):
    def reusing():
        buffer = np.empty_like(frames[0].rgb)
        for frame in frames:
            buffer[:] = frame.rgb
            yield Frame(buffer, frame.time_s)

    assert analyse(reusing())[1] == analyse(frames)[1]


def test_a_stalled_picture_is_marked_as_repeated(frames):
    stalled = [Frame(frames[20 if 20 <= i < 30 else i].rgb, i / 30) for i in range(40)]
    repeated = [result.faces.measure("repeated")[0] for result in analyse(stalled)[0]]
    assert np.flatnonzero(repeated).tolist() == list(range(21, 30))
