"""Scores over weighted rows. A resample is a set of weights, so rows are sorted only once."""

from collections.abc import Iterable
from math import isnan, nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

CALIBRATION_BINS = 10


class CellCounter:
    """Sums the rows' weights by cell and truth. Rows whose truth is NaN fall outside."""

    def __init__(self, truth: Array, cells: Array, size: int) -> None:
        self._size = size
        self._cells = np.select([truth == 0, truth == 1], [cells, cells + size], 2 * size)

    def __call__(self, weights: Array | None = None) -> tuple[Array, Array]:
        """The negatives and the positives in each cell."""
        sums = np.bincount(self._cells, weights, 2 * self._size + 1)
        return sums[: self._size], sums[self._size : -1]


class Ranking:
    """The measures that need no threshold. Rows with no truth or no score are skipped."""

    def __init__(self, truth: Array, scores: Array) -> None:
        truth = np.where(np.isnan(scores), nan, truth)
        levels = np.unique(-scores[truth == 1])
        # From the top down: a cell for each score that a positive has, and one for each gap.
        cells = levels.searchsorted(-scores, "left") + levels.searchsorted(-scores, "right")
        self._counts = CellCounter(truth, cells, 2 * len(levels) + 1)

    def __call__(self, weights: Array | None = None) -> dict[str, float]:
        negatives, positives = self._counts(weights)
        hits, alarms = positives.cumsum(), negatives.cumsum()
        pairs_in_order = (negatives * (hits - positives / 2)).sum()
        precision = hits / np.maximum(hits + alarms, 1)
        return {
            "roc_auc": ratio(pairs_in_order, hits[-1] * alarms[-1]),
            "average_precision": ratio((positives * precision).sum(), hits[-1]),
        }


class Confusion:
    """The measures of yes-or-no decisions."""

    def __init__(self, truth: Array, flags: Array) -> None:
        self.counts = CellCounter(truth, flags.astype(np.intp), 2)

    def __call__(self, weights: Array | None = None) -> dict[str, float]:
        (passes, alarms), (misses, hits) = self.counts(weights)
        errors = alarms + misses
        f1 = ratio(2 * hits, 2 * hits + errors) if hits + misses else nan
        return {
            "precision": ratio(hits, hits + alarms),
            "recall": ratio(hits, hits + misses),
            "f1": f1,
            "macro_f1": (f1 + ratio(2 * passes, 2 * passes + errors)) / 2,
            "accuracy": ratio(hits + passes, hits + passes + errors),
        }


class Calibration:
    """Expected calibration error, over bins of equal width."""

    def __init__(self, truth: Array, scores: Array) -> None:
        self._known = ~np.isnan(truth)
        self._truth, self._scores = truth[self._known], scores[self._known].astype(np.float64)
        self._bins = np.minimum(self._scores * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
        self._gaps = self._scores - self._truth

    def __call__(self, weights: Array) -> dict[str, float]:
        weights = weights[self._known]
        gaps = np.bincount(self._bins, weights * self._gaps)
        return {"calibration_error": ratio(np.abs(gaps).sum(), weights.sum())}

    def curve(self) -> tuple[Array, Array]:
        """The mean score and the share of positives, in each bin that holds a row."""
        rows = np.bincount(self._bins)
        scores, positives = (np.bincount(self._bins, v) for v in (self._scores, self._truth))
        return scores[rows > 0] / rows[rows > 0], positives[rows > 0] / rows[rows > 0]


def roc_auc(truth: Array, scores: Array) -> float:
    """Of one label, skipping NaN rows. NaN unless there are both positives and negatives."""
    return Ranking(np.asarray(truth), np.asarray(scores))()["roc_auc"]


def sweep(truth: Array, scores: Array) -> tuple[Array, Array, Array]:
    """Each distinct score from the top down, with the hits and false alarms at or above it."""
    known = ~(np.isnan(truth) | np.isnan(scores))
    levels, cells = np.unique(-scores[known], return_inverse=True)
    negatives, positives = CellCounter(truth[known], cells, len(levels))()
    return -levels, positives.cumsum(), negatives.cumsum()


def ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else nan


def mean_of_known(values: Iterable[float]) -> float:
    known = [value for value in values if not isnan(value)]
    return ratio(sum(known), len(known))
