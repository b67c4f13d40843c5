from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from media import portrait, smile_curve, smiling_frames
from running import analyse

from smilestream import Analyzer, Frame, SmilestreamError
from smilestream.smile.ring import Resampler, Ring

quick = settings(max_examples=50, derandomize=True, deadline=None)


@quick
@given(st.lists(st.floats(0.002, 0.5), min_size=1, max_size=40), st.sampled_from([1, 5, 30]), st.floats(0, 1e4))
def test_resampling_follows_the_timestamps(steps, rate, start):
    resampler, times = Resampler(rate), start + np.cumsum([0, *steps])
    samples = [sample for t in times for sample in resampler.push(t, np.array([3 * t]))]
    np.testing.assert_allclose([t for t, _ in samples], start + np.arange(len(samples)) / rate)
    np.testing.assert_allclose([value[0] for _, value in samples], [3 * t for t, _ in samples], atol=0.004, rtol=0)
    assert samples[-1][0] > times[-1] - 1 / rate


@quick
@given(st.integers(1, 60), st.integers(-5, 70))
def test_the_ring_holds_the_latest_samples_and_pads_with_the_first(count, since):
    ring = Ring(16, (), rate_hz=5)
    for sample in range(count):
        ring.push(sample / 5, np.array(sample))
    assert ring.window(since / 5).tolist() == [min(max(i, since, 0), count - 1) for i in range(count - 16, count)]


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
        for name in ("points", "smile", "p_spontaneous", "measures", "emotions"):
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

    from smilestream.networks.models import Models
    from smilestream.smile.stream import Seen, SmileStream

    points = np.concatenate([result.faces.points for result in analyse(frames)[0]])
    turned = points @ Rotation.from_euler("y", 50, degrees=True).as_matrix()
    pushed = SmileStream(Models()).push([Seen(frame.time_s, [0], [True]) for frame in frames], turned)
    assert [smile.no_verdict_reason for _, smiles in pushed for smile in smiles] == ["face turned too far"]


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
