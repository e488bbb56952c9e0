"""Chooses thresholds that meet targets."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tonegate.common.judging import Decisions, Threshold
from tonegate.evaluation.metrics import Array, sweep
from tonegate.runtime.bundle import Kind
from tonegate.runtime.policy import NEVER

_log = logging.getLogger(__name__)

_EVEN_ODDS = 0.5
_FEW_POSITIVES = 10
_STEADY_POSITIVES = 200
# For calibrated scores the best threshold is half the best F1, so this spans F1 from 0.2 to 1.
_PLAUSIBLE = (0.1, _EVEN_ODDS)
# A share is missed when tied scores leave the flagged share further off than this factor.
_SHARE_TOLERANCE = 2
_ROUNDING = 1e-4


def choose_decisions(
    scores: Array, truth: Array, labels: Sequence[str], kind: Kind, decisions: Decisions
) -> dict[str, Any]:
    """A manifest's `thresholds` and `review_thresholds`, and its `operating_points` on these rows.

    The arrays have a row a text and a column a label. Unknown truth is NaN.
    """
    thresholds, reviews, points = [], [], {}
    for column, label in enumerate(labels):
        known = ~np.isnan(truth[:, column] + scores[:, column])
        own, positive = scores[known, column], truth[known, column] == 1
        band = {}
        if kind == "multi_class":
            flagged = scores[known].argmax(axis=1) == column
        else:
            target = decisions.labels.get(label, decisions.default)
            threshold = review = choose_threshold(own, positive, target, label)
            if target == Threshold() and 0 < positive.sum() < _STEADY_POSITIVES:
                threshold = review = _half_best_f1(own, positive)
            flagged = own >= threshold
            if label in decisions.review:
                target = decisions.review[label]
                review = min(threshold, choose_threshold(own, positive, target, label))
                band = {"review_share": _share(((own >= review) & ~flagged).sum(), len(own))}
            thresholds.append(threshold)
            reviews.append(review)
        points[label] = band | {
            "precision": _share((flagged & positive).sum(), flagged.sum()),
            "recall": _share((flagged & positive).sum(), positive.sum()),
            "flagged_share": _share(flagged.sum(), len(own)),
            "positives": int(positive.sum()),
        }
    return {
        "thresholds": thresholds,
        "review_thresholds": reviews if decisions.review else [],
        "operating_points": points,
    }


def choose_threshold(scores: Array, truth: Array, target: Threshold, label: str = "label") -> float:
    """Scores at or above the result are flagged. NaN rows are skipped.

    A precision out of reach flags nothing, and a share gets the closest threshold. Either way, a
    logged warning names `label`.
    """
    if target.score is not None:
        return target.score
    scores, truth = np.asarray(scores, np.float32), np.asarray(truth, np.float32)
    # A share of traffic needs no labels, so rows of unknown truth count there.
    levels, hits, alarms = sweep(np.nan_to_num(truth) if target.share else truth, scores)
    if not len(levels) or not (hits[-1] or target.share):
        outcome = "nothing is flagged" if target.precision else f"using {_EVEN_ODDS}"
        _log.warning("%s: no positive row to choose a threshold on; %s.", label, outcome)
        return NEVER if target.precision else _EVEN_ODDS
    flagged = hits + alarms
    if target.share:
        best = np.abs(flagged / flagged[-1] - target.share).argmin()
        if missed := shortfall(target, {"flagged_share": flagged[best] / flagged[-1]}):
            _log.warning("%s: %s.", label, missed)
    elif target.recall:
        best = (hits / hits[-1] >= target.recall).argmax()
    elif target.precision:
        # The top two or three rows are often right by luck.
        met = (hits / flagged >= target.precision) & (hits >= min(_FEW_POSITIVES, hits[-1] / 2))
        if not met.any():
            _log.warning("%s: %s.", label, shortfall(target, {"precision": 0}))
            return NEVER
        best = np.where(met, hits, -1).argmax()
    else:
        best = (hits / (flagged + hits[-1])).argmax()
    threshold = _just_below(levels, int(best))
    if target == Threshold() and hits[-1] < _FEW_POSITIVES:
        return float(np.clip(threshold, *_PLAUSIBLE))
    return threshold


def shortfall(target: Threshold, reached: Mapping[str, float]) -> str | None:
    """How an operating point (precision, recall, flagged_share) misses its target, if it does."""
    if target.precision and not reached["precision"] >= target.precision - _ROUNDING:
        return f"precision {target.precision:g} cannot be met, so nothing is flagged"
    if target.recall and not (recall := reached["recall"]) >= target.recall - _ROUNDING:
        return f"recall {target.recall:g} cannot be met; the threshold gives {recall:.3f}"
    if target.share:
        share = reached["flagged_share"]
        if not 1 / _SHARE_TOLERANCE <= share / target.share <= _SHARE_TOLERANCE:
            return f"share {target.share:g} cannot be met; the threshold flags {share:.3f}"
    return None


def _half_best_f1(calibrated: Array, positive: Array) -> float:
    """On few rows the best threshold is mostly luck, but the best F1 is steady."""
    _, hits, alarms = sweep(positive, calibrated)
    return float(np.clip((hits / (hits + alarms + hits[-1])).max(), *_PLAUSIBLE))


def _share(part: int, whole: int) -> float:
    return round(float(part / max(whole, 1)), 4)


def _just_below(levels: Array, index: int) -> float:
    """Midway to the next score down, so that rounding in the runtime flips no decision."""
    below = levels[index + 1] if index + 1 < len(levels) else np.float32(0)
    middle = (levels[index] + below) / 2
    return float(middle if middle > below else levels[index])
