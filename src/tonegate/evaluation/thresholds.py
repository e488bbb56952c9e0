"""Chooses a label's threshold for a policy."""

import logging
from collections.abc import Mapping

import numpy as np

from tonegate.evaluation.metrics import Array, ratio, sweep
from tonegate.evaluation.settings import Threshold

_log = logging.getLogger(__name__)

_EVEN_ODDS = 0.5
_FEW_POSITIVES = 10
# For calibrated scores the best threshold is half the best F1, so this spans F1 from 0.2 to 1.
_PLAUSIBLE = (0.1, _EVEN_ODDS)
# A share is missed when tied scores leave the flagged share further off than this factor.
_SHARE_TOLERANCE = 2


def choose_threshold(scores: Array, truth: Array, policy: Threshold, label: str = "label") -> float:
    """Scores at or above the result are flagged. NaN rows are skipped.

    A target out of reach gets the closest threshold, and a logged warning that names `label`.
    """
    scores, truth = np.asarray(scores, np.float32), np.asarray(truth, np.float32)
    # A share of traffic needs no labels, so rows of unknown truth count there.
    levels, hits, alarms = sweep(np.nan_to_num(truth) if policy.share else truth, scores)
    if not len(levels) or not (hits[-1] or policy.share):
        _log.warning("%s: no positive row to choose a threshold on; using %s.", label, _EVEN_ODDS)
        return _EVEN_ODDS
    flagged = hits + alarms
    if policy.share:
        best = np.abs(flagged / flagged[-1] - policy.share).argmin()
    elif policy.recall:
        best = (hits / hits[-1] >= policy.recall).argmax()
    elif policy.precision:
        precision = hits / flagged
        best = np.where(precision >= min(policy.precision, precision.max()), hits, -1).argmax()
    else:
        best = (hits / (flagged + hits[-1])).argmax()
    reached = {
        "precision": ratio(hits[best], flagged[best]),
        "recall": ratio(hits[best], hits[-1]),
        "flagged_share": ratio(flagged[best], flagged[-1]),
    }
    if missed := shortfall(policy, reached):
        _log.warning("%s: %s.", label, missed)
    threshold = _just_below(levels, int(best))
    if policy == Threshold() and hits[-1] < _FEW_POSITIVES:
        return float(np.clip(threshold, *_PLAUSIBLE))
    return threshold


def shortfall(policy: Threshold, reached: Mapping[str, float]) -> str | None:
    """How an operating point (precision, recall, flagged_share) misses its policy, if it does."""
    for name, target in (("precision", policy.precision), ("recall", policy.recall)):
        if target and not reached[name] >= target - 1e-4:
            return f"{name} {target:g} cannot be met; the threshold gives {reached[name]:.3f}"
    share = reached["flagged_share"]
    if policy.share and not 1 / _SHARE_TOLERANCE <= share / policy.share <= _SHARE_TOLERANCE:
        return f"share {policy.share:g} cannot be met; the threshold flags {share:.3f}"
    return None


def _just_below(levels: Array, index: int) -> float:
    """Midway to the next score down, so that rounding in the runtime flips no decision."""
    below = levels[index + 1] if index + 1 < len(levels) else np.float32(0)
    middle = (levels[index] + below) / 2
    return float(middle if middle > below else levels[index])
