"""Two models on the same rows: what each decides, and how sure their differences are."""

from dataclasses import dataclass, replace
from math import isnan
from statistics import NormalDist
from typing import Self

import numpy as np
import pandas as pd

from tonegate.evaluation.bootstrap import resample
from tonegate.evaluation.metrics import Array, Confusion, Ranking, mean_of_known
from tonegate.evaluation.scores import one_a_group, score_matrix, with_scores
from tonegate.pipeline.registry.evidence import Champion
from tonegate.pipeline.registry.summary import Compared
from tonegate.runtime.classifier import Classifier
from tonegate.tables.labelled import label_matrix

# In place of a label's name, which is never empty.
MEAN = ""

_RESAMPLES = 400


@dataclass(frozen=True)
class Change:
    """One measure of both models, with the standard error of their difference."""

    candidate: float
    champion: float
    error: float

    def interval(self, confidence: float, tests: int = 1) -> Compared:
        """Wider for one of many `tests`, or some would fail by chance (Bonferroni)."""
        half = NormalDist().inv_cdf(1 - (1 - confidence) / tests / 2) * self.error
        lead = self.candidate - self.champion
        return Compared(
            candidate=self.candidate, champion=self.champion, low=lead - half, high=lead + half
        )


@dataclass(frozen=True)
class Pair:
    labels: list[str]
    rows: pd.DataFrame
    # Both are (2, rows, labels): the candidate's, then the champion's.
    scores: Array
    flags: Array

    @classmethod
    def of(
        cls, candidate: Classifier, scored: pd.DataFrame, champion: Champion, labels: list[str]
    ) -> Self:
        """`scored` is the candidate's test rows. They take the labels of the champion's day."""
        rows = champion.with_its_labels(scored, labels)
        theirs = with_scores(champion.classifier, rows, champion.test_scores)
        sides = [(candidate, rows), (champion.classifier, theirs)]
        scores = np.stack([score_matrix(own, labels) for _, own in sides])
        flags = np.stack([flag_matrix(model, own, labels) for model, own in sides])
        return cls(labels, rows.reset_index(drop=True), scores, flags)

    @property
    def truth(self) -> Array:
        return label_matrix(self.rows, self.labels)

    def where(self, chosen: "pd.Series[bool]") -> Self:
        """Those rows, with one for each group of near-duplicates."""
        kept = one_a_group(self.rows[chosen], self.labels).index
        rows = self.rows.loc[kept].reset_index(drop=True)
        return replace(self, rows=rows, scores=self.scores[:, kept], flags=self.flags[:, kept])

    def changes(self, labels: list[str]) -> dict[tuple[str, str], Change]:
        """By label and measure: roc_auc, precision and recall. Undefined ones are left out."""
        if not labels:
            return {}
        candidate, champion = (self._draws(side, labels) for side in (0, 1))
        changes = {}
        for key in (key for key in candidate if key in champion):
            differences = candidate[key] - champion[key]
            error = float(np.nanstd(differences))
            changes[key] = Change(float(candidate[key][0]), float(champion[key][0]), error)
        return changes

    def _draws(self, side: int, labels: list[str]) -> dict[tuple[str, str], Array]:
        measures = {}
        for label in labels:
            column = self.labels.index(label)
            truth = self.truth[:, column]
            scores, flags = self.scores[side, :, column], self.flags[side, :, column]
            measures[label] = Ranking(truth, scores), Confusion(truth, flags)

        def measure(weights: Array) -> dict[tuple[str, str], float]:
            found: dict[tuple[str, str], float] = {}
            for label, (ranking, confusion) in measures.items():
                own = ranking(weights) | confusion(weights)
                found |= {(label, name): own[name] for name in ("roc_auc", "precision", "recall")}
            found[MEAN, "roc_auc"] = mean_of_known(found[label, "roc_auc"] for label in labels)
            return found

        return resample(measure, len(self.rows), _RESAMPLES)


def flag_matrix(classifier: Classifier, scored: pd.DataFrame, labels: list[str]) -> Array:
    flags = classifier.flags(score_matrix(scored, classifier.labels))
    return flags[:, [classifier.labels.index(label) for label in labels]]


def operating_points(
    classifier: Classifier, scored: pd.DataFrame, labels: list[str]
) -> dict[str, dict[str, float]]:
    """By label: its threshold, and the flagged share, precision and recall that it gives."""
    labels = [label for label in labels if label in classifier.labels]
    truth, flags = label_matrix(scored, labels), flag_matrix(classifier, scored, labels)
    thresholds = classifier.rule.block if classifier.manifest.kind == "multi_label" else {}
    points = {}
    for label, own_truth, own_flags in zip(labels, truth.T, flags.T, strict=True):
        reached = Confusion(own_truth, own_flags)()
        point = {
            "threshold": thresholds.get(label, np.nan),
            "flagged_share": own_flags.mean(),
            "precision": reached["precision"],
            "recall": reached["recall"],
        }
        points[label] = {name: round(float(v), 4) for name, v in point.items() if not isnan(v)}
    return points
