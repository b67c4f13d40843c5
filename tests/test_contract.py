import numpy as np
import pytest
from running import analyse, command, smile_model, strength_model, with_metadata

from smilestream import Analysis, Analyzer, Settings, SmilestreamError
from smilestream.networks.models import Models

SIGNALS = Models()["smile_head"].metadata["signals"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"signals": ["dimples", *SIGNALS[1:]]}, "signal 'dimples'"),
        ({"signals": SIGNALS[1:]}, "declares 20 signals, but its network takes 21"),
        ({"window": 32}, "declares 32 steps in a window, but its network takes 16"),
        ({"signal_rate_hz": 60}, "declares 157 samples"),
        ({"horizon_s": 1}, "declares 49 samples"),
        ({"rate_hz": 0}, "rate_hz is 0"),
        ({"rate_hz": "5"}, "wrong kind"),
        ({"alignment": "affine-0"}, "alignment affine-0, and this release has similarity-"),
        ({"strength": "0123"}, "smile strength 0123"),
        ({"classes": ["spontaneous", "posed"]}, "classes"),
    ],
)
def test_a_model_that_cannot_be_fed_is_refused_with_the_cause(tmp_path, changes, cause):
    with pytest.raises(SmilestreamError, match=cause):
        Analyzer(Settings(smile_model(tmp_path, **changes)))


@pytest.mark.parametrize("kind", ["perception", "smile_strength"])
def test_the_other_models_name_their_alignment_too(tmp_path, kind):
    with_metadata(tmp_path, kind, alignment="affine-0")
    with pytest.raises(SmilestreamError, match="alignment affine-0"):
        Analyzer(Settings(tmp_path))


def test_a_model_gets_the_signals_that_it_names(frames, tmp_path):
    def p(**changes):
        return analyse(frames[:70], models=smile_model(tmp_path, **changes))[1][0].p_spontaneous

    assert p(signals=[name.replace("extent", "mouth_extent_iod") for name in SIGNALS]) == p()
    assert p(signals=SIGNALS[::-1]) != pytest.approx(p(), abs=0.01)


def test_another_strength_model_changes_the_column_and_not_what_the_smile_model_is_fed(frames, tmp_path):
    ours, theirs = (
        Analyzer(Settings(models)).process(frames[60]).faces for models in (None, strength_model(tmp_path, 0.5))
    )
    assert theirs.smile == pytest.approx(ours.smile / 2)
    np.testing.assert_array_equal(theirs.measure("strength"), ours.measure("strength"))


def test_an_uncalibrated_model_keeps_its_score_and_gives_no_verdict(clip, tmp_path):
    done = command("analyze", clip, "-o", tmp_path, "--models", smile_model(tmp_path / "models", calibrated=False))
    (smile,) = Analysis.load(tmp_path / "smile").smiles.fillna({"verdict": ""}).itertuples()
    assert 0 < smile.p_spontaneous < 1 and (smile.verdict, smile.no_verdict_reason) == ("", "model not calibrated")
    assert "not calibrated" in done.stdout
    assert "likely spontaneous" not in done.stdout + (tmp_path / "smile/report.html").read_text()
