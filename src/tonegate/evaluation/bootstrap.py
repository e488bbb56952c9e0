"""Percentile bootstrap intervals, seeded so that reports repeat."""

from collections.abc import Callable, Hashable, Mapping
from math import isnan, sqrt
from statistics import NormalDist
from typing import TypedDict, TypeVar

import numpy as np

from tonegate.evaluation.metrics import Array, Ranking, mean_of_known

Key = TypeVar("Key", bound=Hashable)

CONFIDENCE = 0.95


class Estimate(TypedDict):
    value: float
    low: float
    high: float


def estimate(
    measure: Callable[[Array], Mapping[Key, float]],
    rows: int,
    resamples: int,
    confidence: float = CONFIDENCE,
) -> dict[Key, Estimate]:
    """An interval for each figure that `measure` gives for row weights. NaN ones are left out."""
    draws = resample(measure, rows, resamples)
    return {key: interval(own, confidence) for key, own in draws.items()}


def resample(
    measure: Callable[[Array], Mapping[Key, float]], rows: int, resamples: int
) -> dict[Key, Array]:
    """Each figure's value, then its draws. Equal `rows` get equal weights, so draws pair up."""
    values = {key: value for key, value in measure(np.ones(rows)).items() if not isnan(value)}
    if not values:
        return {}
    generator = np.random.default_rng(0)
    draws = np.tile(list(values.values()), (1 + resamples, 1)).astype(np.float64)
    for draw in draws[1:]:
        counts = np.bincount(generator.integers(rows, size=rows), minlength=rows)
        figures = measure(counts.astype(np.float64))
        draw[:] = [figures[key] for key in values]
    return dict(zip(values, draws.T, strict=True))


def interval(draws: Array, confidence: float = CONFIDENCE) -> Estimate:
    value, tail = float(draws[0]), (1 - confidence) / 2
    defined = draws[1:][~np.isnan(draws[1:])]
    low, high = np.quantile(defined if len(defined) else [value], [tail, 1 - tail])
    # Resampling inflates calibration error, so its draws can all lie above the value.
    return Estimate(value=value, low=min(float(low), value), high=float(high))


def share_estimate(events: Array) -> Estimate:
    """Wilson's interval, which unlike a bootstrap's stays wide where few rows all agree."""
    rows, share = len(events), float(events.mean())
    pull = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) ** 2 / rows
    centre = (share + pull / 2) / (1 + pull)
    half = sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return Estimate(value=share, low=max(centre - half, 0), high=min(centre + half, 1))


def paired_difference(
    truth: Array,
    first: Array,
    second: Array,
    resamples: int = 1000,
    confidence: float = CONFIDENCE,
) -> tuple[Estimate | None, dict[int, Estimate]]:
    """ROC-AUC of `first` less that of `second`: the mean over labels, and each label by column.

    The arrays have a row a text and a column a label, or one dimension for one label. A label
    without both positives and negatives is left out, and if all are, the mean is None.
    """
    truth, first, second = (np.column_stack([array]) for array in (truth, first, second))
    truth = np.where(np.isnan(first) | np.isnan(second), np.nan, truth)
    pairs = [
        (Ranking(t, a), Ranking(t, b)) for t, a, b in zip(truth.T, first.T, second.T, strict=True)
    ]
    mean = len(pairs)

    def differences(weights: Array) -> dict[int, float]:
        by_label = [a(weights)["roc_auc"] - b(weights)["roc_auc"] for a, b in pairs]
        return dict(enumerate([*by_label, mean_of_known(by_label)]))

    estimates = estimate(differences, len(truth), resamples, confidence)
    return estimates.pop(mean, None), estimates
