"""What a candidate and a champion decide on the same rows, and how sure their differences are."""

from dataclasses import dataclass, replace
from itertools import product
from math import isnan
from statistics import NormalDist
from typing import Self

import numpy as np
import pandas as pd

from tonegate.evaluation.bootstrap import resample
from tonegate.evaluation.figures import Meter, Outcomes
from tonegate.evaluation.metrics import Array, Confusion
from tonegate.evaluation.scores import headline_rows, one_a_group, score_matrix, with_scores
from tonegate.pipeline.registry.evidence import Champion, without_mends
from tonegate.pipeline.registry.summary import SHOWN_ROWS, Compared, Corrections, Mend
from tonegate.pipeline.settings.task import CORRECTIONS
from tonegate.runtime.classifier import Classifier
from tonegate.tables.labelled import label_matrix

# A figure is named by its label, or None for all of them, and by its measure.
Changes = dict[tuple[str | None, str], "Change"]
MEAN = None, "mean_roc_auc"
MEASURES = {"roc_auc": "ROC-AUC", "precision": "precision", "recall": "recall"}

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
        flags = np.stack([_flag_matrix(model, own, labels) for model, own in sides])
        return cls(labels, rows.reset_index(drop=True), scores, flags)

    @property
    def truth(self) -> Array:
        return label_matrix(self.rows, self.labels)

    def where(self, chosen: "pd.Series[bool]") -> Self:
        """Those rows, with one for each group of near-duplicates."""
        kept = one_a_group(self.rows[chosen], self.labels).index
        rows = self.rows.loc[kept].reset_index(drop=True)
        return replace(self, rows=rows, scores=self.scores[:, kept], flags=self.flags[:, kept])

    def changes(self, labels: list[str]) -> Changes:
        """The mean ROC-AUC of `labels`, then each one's measures. Undefined ones are left out."""
        if not labels:
            return {}
        columns = [self.labels.index(label) for label in labels]
        truth, sides = self.truth[:, columns], zip(self.scores, self.flags, strict=True)
        outcomes = (Outcomes(labels, truth, s[:, columns], f[:, columns]) for s, f in sides)
        candidate, champion = (resample(Meter(own, []), len(truth), _RESAMPLES) for own in outcomes)
        changes = {}
        for key in [MEAN, *product(labels, MEASURES)]:
            if key in candidate and key in champion:
                error = float(np.nanstd(candidate[key] - champion[key]))
                changes[key] = Change(float(candidate[key][0]), float(champion[key][0]), error)
        return changes

    def differences(self) -> pd.DataFrame:
        """The rows that the two models decide differently, the largest change of score first."""
        differs = self.flags[0] != self.flags[1]
        change = (np.abs(self.scores[0] - self.scores[1]) * differs).max(axis=1)
        order = np.argsort(-change, kind="stable")
        order = order[differs.any(axis=1)[order]]

        def named(flags: np.ndarray) -> list[str]:
            return [", ".join(np.compress(row, self.labels)) or "none" for row in flags[order]]

        return self.rows.iloc[order][["file", "row", "text"]].assign(
            labelled=named(self.truth == 1),
            champion=named(self.flags[1]),
            candidate=named(self.flags[0]),
        )


def _flag_matrix(classifier: Classifier, scored: pd.DataFrame, labels: list[str]) -> Array:
    flags = classifier.flags(score_matrix(scored, classifier.labels))
    return flags[:, [classifier.labels.index(label) for label in labels]]


def operating_points(
    classifier: Classifier, scored: pd.DataFrame, labels: list[str]
) -> dict[str, dict[str, float]]:
    """By label: its threshold, and the flagged share, precision and recall that it gives."""
    labels = [label for label in labels if label in classifier.labels]
    rows = without_mends(headline_rows(scored)).drop_duplicates("key")
    truth, flags = label_matrix(rows, labels), _flag_matrix(classifier, rows, labels)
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


def corrections_learnt(
    classifier: Classifier, rows: pd.DataFrame, labels: list[str]
) -> Corrections | None:
    """One is learnt when the model decides every label that it gives in the same way."""
    if (ledger := classifier.manifest.lineage["sources"].get(CORRECTIONS)) is None:
        return None
    trained = with_scores(classifier, rows[rows["role"] == "correction"])
    truth = label_matrix(trained, labels)
    agrees = np.isnan(truth) | (_flag_matrix(classifier, trained, labels) == (truth >= 0.5))
    test = rows[rows["part"] == "test"]
    after, before = label_matrix(test, labels), label_matrix(without_mends(test), labels)
    changed = np.argwhere((after != before) & ~np.isnan(after))
    return Corrections(
        trained=len(trained),
        learnt=int(agrees.all(axis=1).sum()),
        left_out=ledger["dropped"],
        mended=len(changed),
        mends=[
            Mend(
                file=test["file"].iloc[row],
                row=int(test["row"].iloc[row]),
                label=labels[column],
                value=int(after[row, column]),
            )
            for row, column in changed[:SHOWN_ROWS]
        ],
    )
