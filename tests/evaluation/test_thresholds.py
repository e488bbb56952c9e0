import numpy as np
import pytest
from sklearn.metrics import f1_score, precision_recall_curve

from tonegate.common.judging import Decisions, Threshold
from tonegate.evaluation.curves import by_threshold
from tonegate.evaluation.thresholds import choose_decisions, choose_threshold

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


def test_a_precision_out_of_reach_flags_nothing(caplog):
    scores, truth = np.array([1.0, 0.8, 0.7, 0.1]), np.array([0, 1, 1, 0])
    assert choose_threshold(scores, truth, Threshold(precision=0.9), "spam") > 1
    assert "spam: precision 0.9 cannot be met, so nothing is flagged" in caplog.text
    assert choose_threshold(scores, np.zeros(4), Threshold(precision=0.9)) > 1
    lucky_top = np.array([1, 1, 1, *[0, 1] * 100])
    assert choose_threshold(np.linspace(1, 0, 203), lucky_top, Threshold(precision=0.9)) > 1


def test_plain_numbers_are_thresholds():
    decisions = Decisions.model_validate({"labels": {"spam": 0.75}, "review": {"spam": 0.25}})
    scores, truth = np.array([[0.9], [0.8], [0.3], [0.1]]), np.array([[1], [0], [1], [0]])
    point = {"precision": 0.5, "recall": 0.5, "flagged_share": 0.5, "review_share": 0.25}
    assert choose_decisions(scores, truth, ["spam"], "multi_label", decisions) == {
        "thresholds": [0.75],
        "review_thresholds": [0.25],
        "operating_points": {"spam": point | {"positives": 2}},
    }


def test_a_share_out_of_reach_gets_a_warning(caplog):
    truth = np.array([0, 1, 1, 0])
    choose_threshold(np.full(4, 0.3), truth, Threshold(share=0.1))
    assert "share 0.1 cannot be met" in caplog.text


def test_few_or_no_positives_give_a_plausible_threshold(caplog):
    scores = np.array([0.001, 0.002, 0.003])
    assert choose_threshold(scores, np.array([0, 0, 1]), Threshold()) == 0.1
    assert choose_threshold(scores, np.zeros(3), Threshold(recall=0.9)) == 0.5
    assert choose_threshold(scores, np.full(3, np.nan), Threshold()) == 0.5
    assert "no positive row" in caplog.text


def test_the_report_charts_what_each_threshold_gives():
    lines = by_threshold(TRUTH.astype(float), SCORES)
    at_half = {name: line.set_index("threshold")["share"][0.5] for name, line in lines.items()}
    flagged = SCORES >= 0.5
    expected = [TRUTH[flagged].mean(), flagged[TRUTH].mean(), flagged.mean()]
    assert list(at_half.values()) == pytest.approx(expected)


def test_with_few_positives_the_default_threshold_is_half_the_best_f1():
    scores, truth = np.array([[0.9], [0.8], [0.7], [0.01]]), np.array([[1], [0], [1], [0]])
    chosen = choose_decisions(scores, truth, ["spam"], "multi_label", Decisions())
    assert chosen["thresholds"] == [pytest.approx(0.8 / 2)]
