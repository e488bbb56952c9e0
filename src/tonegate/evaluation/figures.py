"""Every figure, with its interval, for one set of rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from tonegate.evaluation.bootstrap import Estimate, estimate
from tonegate.evaluation.metrics import Array, Calibration, Confusion, Ranking, mean_of_known, ratio

LABEL_MEASURES = ("roc_auc", "average_precision", "precision", "recall", "f1", "calibration_error")
_MEANS = {
    "mean_roc_auc": "roc_auc",
    "mean_average_precision": "average_precision",
    "macro_f1": "f1",
    "calibration_error": "calibration_error",
}
_TWO_CLASS = {
    "two_class_accuracy": "accuracy",
    "two_class_f1": "macro_f1",
    "two_class_precision": "precision",
    "two_class_recall": "recall",
    "two_class_positive_f1": "f1",
}


class LabelFigures(TypedDict):
    hits: int
    false_alarms: int
    misses: int
    passes: int
    measures: dict[str, Estimate]


class Figures(TypedDict):
    """A figure that the rows cannot give, such as recall with no positives, is left out."""

    rows: int
    two_class_rows: int
    overall: dict[str, Estimate]
    labels: dict[str, LabelFigures]


@dataclass(frozen=True)
class Outcomes:
    """A row a text and a column a label. Unknown truth is NaN."""

    labels: list[str]
    truth: Array
    scores: Array
    flags: Array
    actions: list[str] | None = None

    @property
    def right(self) -> Array:
        """The rows in which every known label is decided rightly."""
        return np.asarray(((self.truth == self.flags) | np.isnan(self.truth)).all(axis=1))

    def by_label(self) -> Iterator[tuple[str, Array, Array, Array]]:
        """Each label with its truth, scores and flags."""
        return zip(self.labels, self.truth.T, self.scores.T, self.flags.T, strict=True)


class Meter:
    """Every figure for weighted rows, by label (None for the whole) and name."""

    def __init__(self, outcomes: Outcomes, two_class: Sequence[str]) -> None:
        self.by_label = {
            label: (Confusion(truth, flags), Ranking(truth, scores), Calibration(truth, scores))
            for label, truth, scores, flags in outcomes.by_label()
            if not np.isnan(truth).all()
        }
        self.pair = _two_classes(outcomes, two_class)
        self._right = outcomes.right

    def __call__(self, weights: Array) -> dict[tuple[str | None, str], float]:
        values: dict[tuple[str | None, str], float] = {}
        for label, (confusion, ranking, calibration) in self.by_label.items():
            measured = confusion(weights) | ranking(weights) | calibration(weights)
            values |= {(label, name): measured[name] for name in LABEL_MEASURES}
        for mean, name in _MEANS.items():
            values[None, mean] = mean_of_known(values[label, name] for label in self.by_label)
        values[None, "accuracy"] = ratio(weights[self._right].sum(), weights.sum())
        measured = self.pair(weights)
        return values | {(None, own): measured[name] for own, name in _TWO_CLASS.items()}


def figures(outcomes: Outcomes, two_class: Sequence[str], resamples: int) -> Figures:
    meter, rows = Meter(outcomes, two_class), len(outcomes.truth)
    estimates = estimate(meter, rows, resamples)

    def of(label: str | None) -> dict[str, Estimate]:
        return {name: value for (owner, name), value in estimates.items() if owner == label}

    labels = {}
    for label, (confusion, _, _) in meter.by_label.items():
        (passes, alarms), (misses, hits) = (counts.tolist() for counts in confusion.counts())
        labels[label] = LabelFigures(
            hits=hits, false_alarms=alarms, misses=misses, passes=passes, measures=of(label)
        )
    two_class_rows = int(np.sum(meter.pair.counts()))
    return Figures(rows=rows, two_class_rows=two_class_rows, overall=of(None), labels=labels)


def _two_classes(outcomes: Outcomes, two_class: Sequence[str]) -> Confusion:
    """One label's yes and no; or, on the rows of two classes, whichever scores higher."""
    columns = [outcomes.labels.index(label) for label in two_class]
    truth, scores = outcomes.truth[:, columns], outcomes.scores[:, columns]
    if len(columns) == 1:
        return Confusion(truth[:, 0], outcomes.flags[:, columns[0]])
    if len(columns) == 2:
        first = np.select([truth[:, 0] == 1, truth[:, 1] == 1], [1, 0], np.nan)
        return Confusion(first, scores[:, 0] > scores[:, 1])
    return Confusion(np.full(len(truth), np.nan), outcomes.flags[:, 0])
