import numpy as np
import pytest
from sklearn.metrics import f1_score, precision_recall_curve

from tonegate.evaluation.settings import Threshold
from tonegate.evaluation.thresholds import choose_threshold

generator = np.random.default_rng(0)
SCORES = generator.beta(0.5, 2, 2000).astype(np.float32)
TRUTH = generator.random(2000) < SCORES
PRECISION, RECALL, _ = precision_recall_curve(TRUTH, SCORES)


def flags(**target):
    return np.greater_equal(SCORES, choose_threshold(SCORES, TRUTH, Threshold(**target)))


def test_each_policy_gets_the_best_threshold_that_meets_it(caplog):
    best_f1 = (2 * PRECISION * RECALL / np.maximum(PRECISION + RECALL, 1e-9)).max()
    assert f1_score(TRUTH, flags()) == pytest.approx(best_f1)
    assert TRUTH[flags(precision=0.7)].mean() >= 0.7
    assert flags(precision=0.7)[TRUTH].mean() == RECALL[PRECISION >= 0.7].max()
    assert flags(recall=0.9)[TRUTH].mean() == RECALL[RECALL >= 0.9].min()
    assert flags(share=0.05).mean() == 0.05
    assert not caplog.records


def test_a_target_out_of_reach_gets_the_closest_threshold_and_a_warning(caplog):
    scores, truth = np.array([0.9, 0.8, 0.7, 0.1]), np.array([0, 1, 1, 0])
    assert choose_threshold(scores, truth, Threshold(precision=0.9), "spam") == pytest.approx(0.4)
    assert "spam: precision 0.9 cannot be met; the threshold gives 0.667" in caplog.text
    choose_threshold(np.full(4, 0.3), truth, Threshold(share=0.1))
    assert "share 0.1 cannot be met" in caplog.text


def test_few_or_no_positives_give_a_plausible_threshold(caplog):
    scores = np.array([0.001, 0.002, 0.003])
    assert choose_threshold(scores, np.array([0, 0, 1]), Threshold()) == 0.1
    assert choose_threshold(scores, np.zeros(3), Threshold(recall=0.9)) == 0.5
    assert choose_threshold(scores, np.full(3, np.nan), Threshold()) == 0.5
    assert "no positive row" in caplog.text
