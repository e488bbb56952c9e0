import numpy as np
import pytest
from sklearn import metrics as sk

from tonegate.evaluation.bootstrap import estimate, paired_difference
from tonegate.evaluation.metrics import Calibration, Confusion, Ranking, roc_auc


def noisy(seed, rows=400, signal=0.3):
    generator = np.random.default_rng(seed)
    truth = (generator.random(rows) < 0.2).astype(np.float32)
    return truth, (truth * signal + generator.random(rows) * 0.7).astype(np.float32)


@pytest.mark.parametrize("decimals", [1, 6])
def test_weighted_measures_match_sklearn_on_the_resampled_rows(decimals):
    truth, scores = noisy(0)
    scores = scores.round(decimals)
    drawn = np.random.default_rng(1).integers(400, size=400)
    weights = np.bincount(drawn, minlength=400).astype(float)
    y, s = truth[drawn], scores[drawn]
    assert Ranking(truth, scores)(weights) == pytest.approx(
        {"roc_auc": sk.roc_auc_score(y, s), "average_precision": sk.average_precision_score(y, s)}
    )
    assert Confusion(truth, scores >= 0.5)(weights) == pytest.approx(
        {
            "precision": sk.precision_score(y, s >= 0.5),
            "recall": sk.recall_score(y, s >= 0.5),
            "f1": sk.f1_score(y, s >= 0.5),
            "macro_f1": sk.f1_score(y, s >= 0.5, average="macro"),
            "accuracy": sk.accuracy_score(y, s >= 0.5),
        }
    )


def test_unknown_rows_are_skipped_and_one_class_has_no_auc():
    truth, scores = noisy(0)
    expected = sk.roc_auc_score(truth[100:], scores[100:])
    truth[:50], scores[50:100] = np.nan, np.nan
    assert roc_auc(truth, scores) == pytest.approx(expected)
    assert np.isnan(roc_auc(np.zeros(3), np.ones(3)))
    assert np.isnan(roc_auc(np.ones(3, bool), np.ones(3)))
    assert np.isnan(roc_auc(np.array([]), np.array([])))


def test_calibration_error_weighs_each_bins_gap():
    calibration = Calibration(np.array([0, 1, 1, 1, np.nan]), np.array([0.25, 0.25, 1, 1, 0.5]))
    assert calibration(np.ones(5)) == {"calibration_error": 0.125}
    assert [list(axis) for axis in calibration.curve()] == [[0.25, 1], [0.5, 1]]


def test_interval_of_a_share_matches_the_normal_approximation():
    values = np.arange(1000) < 300
    share = estimate(lambda w: {"share": w @ values / w.sum()}, 1000, 1000)["share"]
    half = 1.96 * (0.3 * 0.7 / 1000) ** 0.5
    assert share == pytest.approx({"value": 0.3, "low": 0.3 - half, "high": 0.3 + half}, abs=0.004)


def test_paired_difference_sees_a_small_steady_gain_and_none_between_equals():
    truth, worse = noisy(0)
    better = worse + truth * 0.02
    mean, by_label = paired_difference(truth, better, worse, 200)
    assert 0 < mean["low"] < mean["value"] < mean["high"] < 0.05
    assert by_label == {0: mean}
    assert paired_difference(truth, worse, worse, 50)[0] == {"value": 0, "low": 0, "high": 0}
    assert paired_difference(truth * 0, better, worse, 50) == (None, {})
