import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from smilestream.training.meshsmilenet import metrics


@pytest.fixture(scope="module")
def scores():
    """Forty people with ten clips each. People differ much in how well they are read, so clips are not independent."""
    random = np.random.default_rng(0)
    y, person = random.random(400) < 0.6, np.arange(400) // 10
    logit = 3 * (random.normal(size=400) + (y - 0.5) * random.normal(1, 1.5, 40)[person])
    columns = {"label": np.where(y, "spontaneous", "posed"), "subject": person, "fold": person % 4, "logit": logit}
    return pd.DataFrame(columns | {"p": expit(logit), "rival": expit(logit + random.normal(0, 2.5, 400))})


def scipys_bootstrap(scores, statistic):
    """Of `statistic(y, p, rival)`, over people."""
    arrays = [values.reshape(40, 10) for values in (metrics.truth(scores), *scores[["p", "rival"]].to_numpy().T)]
    return stats.bootstrap(
        (np.arange(40),),
        lambda people: statistic(*(values[people].ravel() for values in arrays)),
        n_resamples=4000,
        vectorized=False,
        method="percentile",
        rng=1,
    )


def pairs_won(y, p):
    return (p[y, None] > p[~y]).mean()


def test_metrics_agree_with_scikit_learn(scores):
    y, p = metrics.truth(scores), scores["p"].to_numpy()
    assert metrics.auc(y, p.round(1)) == pytest.approx(roc_auc_score(y, p.round(1)))
    assert metrics.balanced_accuracy(y, p) == pytest.approx(balanced_accuracy_score(y, p > 0.5))
    assert np.isnan(metrics.auc(y[y], p[y]))


def test_intervals_agree_with_scipys_bootstrap_over_people(scores):
    value, *interval = metrics.with_interval(scores, metrics.auc, scores["p"])
    expected = scipys_bootstrap(scores, lambda y, p, _: pairs_won(y, p)).confidence_interval
    assert value == pytest.approx(pairs_won(metrics.truth(scores), scores["p"].to_numpy()))
    assert interval == pytest.approx(list(expected), abs=0.012)
    _, low, high = metrics.with_interval(scores.assign(subject=range(400)), metrics.auc, scores["p"])
    assert high - low < 0.7 * (interval[1] - interval[0])


def test_the_paired_test_agrees_with_scipys_bootstrap_over_people(scores):
    gain, low, high, p_value = metrics.paired_test(scores, scores["p"], scores["rival"])
    expected = scipys_bootstrap(scores, lambda y, p, rival: pairs_won(y, p) - pairs_won(y, rival))
    assert (low, high) == pytest.approx(tuple(expected.confidence_interval), abs=0.005)
    assert p_value == pytest.approx(2 * (expected.bootstrap_distribution <= 0).mean(), abs=0.02)
    assert metrics.paired_test(scores, scores["rival"], scores["p"]) == pytest.approx((-gain, -high, -low, p_value))
    assert metrics.paired_test(scores, scores["p"], scores["p"]) == (0, 0, 0, 1)


def test_calibration_helps_and_never_sees_its_fold(scores):
    y, calibrated, first = metrics.truth(scores), metrics.calibrate_by_fold(scores), scores["fold"] == 0
    assert metrics.calibration_error(y, calibrated.to_numpy()) < metrics.calibration_error(y, scores["p"].to_numpy())
    relabelled = scores.assign(label=scores["label"].mask(first, "posed"))
    pd.testing.assert_series_equal(metrics.calibrate_by_fold(relabelled)[first], calibrated[first])
