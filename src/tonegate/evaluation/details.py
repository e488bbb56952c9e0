"""What `details.json` holds: the figures for the headline, each source and each slice."""

import json
import re
from dataclasses import dataclass, replace
from math import isnan
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd

from tonegate.common.judging import Decisions, Evaluation
from tonegate.evaluation.behaviour import Passes
from tonegate.evaluation.bootstrap import Estimate, share_estimate
from tonegate.evaluation.figures import Figures, Outcomes, figures
from tonegate.evaluation.metrics import Array, mean_of_known, roc_auc
from tonegate.evaluation.scores import one_a_group, score_matrix
from tonegate.evaluation.thresholds import choose_threshold
from tonegate.runtime.classifier import Classifier
from tonegate.tables.labelled import label_matrix

DETAILS = "details.json"

_MOST_SLICES = 50


class Slice(TypedDict):
    rows: int
    accuracy: Estimate
    mean_roc_auc: float | None


class IdentityTerm(TypedDict):
    clean_rows: int
    false_positive_rate: Estimate


class Action(TypedDict):
    rows: int
    # The share of those rows that truly have any label.
    labelled: Estimate


class Adapted(Figures):
    on: str
    thresholds: dict[str, float]


class Assessment(Figures):
    labelled_by: str
    test_only: bool
    # Near-duplicates of a counted row, and rows with no text or no known label.
    left_out: int
    slices: dict[str, dict[str, Slice]]
    identity_terms: dict[str, IdentityTerm]
    adapted: Adapted | None
    # Reports that were stored before there were policies lack this.
    actions: NotRequired[dict[str, Action]]


class Details(TypedDict):
    digest: str
    two_class: list[str]
    warnings: list[str]
    headline: Assessment
    sources: dict[str, Assessment]
    behaviour: dict[str, Passes]


def read_details(report: Path) -> Details:
    details: Details = json.loads((report / DETAILS).read_bytes())
    return details


@dataclass(frozen=True)
class Assessor:
    """Turns scored rows into figures. In each figure a near-duplicate group counts once."""

    classifier: Classifier
    settings: Evaluation

    def outcomes(self, scored: pd.DataFrame) -> tuple[pd.DataFrame, Outcomes]:
        labels = self.classifier.labels
        rows = one_a_group(scored, labels)
        scores = score_matrix(rows, labels)
        blocked = self.classifier.blocked_terms(rows["text"]) if self.classifier.policy else {}
        verdicts = self.classifier.rule.apply(scores, blocked, {})
        truth = label_matrix(rows, labels)
        return rows, Outcomes(labels, truth, scores, verdicts.flags, verdicts.actions)

    def assess(self, scored: pd.DataFrame, labelled_by: str, test_only: bool) -> Assessment:
        rows, outcomes = self.outcomes(scored)
        slices = {
            column.removeprefix("slice_"): self._slices(scored, column)
            for column in scored.columns
            if column.startswith("slice_")
        }
        return {
            **self._figures(outcomes),
            "labelled_by": labelled_by,
            "test_only": test_only,
            "left_out": len(scored) - len(rows),
            "slices": {column: values for column, values in slices.items() if values},
            "identity_terms": self._identity_terms(rows, outcomes),
            "adapted": None,
            "actions": self._actions(outcomes),
        }

    def adapt(self, scored: pd.DataFrame, tuning: pd.DataFrame, decisions: Decisions) -> Adapted:
        """The figures for `scored`, with thresholds chosen on the other groups of `tuning`."""
        outcomes, thresholds = self.adapted_outcomes(scored, tuning, decisions)
        source = str(tuning["source"].iloc[0])
        return {**self._figures(outcomes), "on": source, "thresholds": thresholds}

    def adapted_outcomes(
        self, scored: pd.DataFrame, tuning: pd.DataFrame, decisions: Decisions
    ) -> tuple[Outcomes, dict[str, float]]:
        source = str(tuning["source"].iloc[0])
        _, outcomes = self.outcomes(scored)
        _, tuned = self.outcomes(tuning[~tuning["key"].isin(scored["key"])])
        flags, thresholds = outcomes.flags.copy(), {}
        for column, (label, truth, scores, _) in enumerate(tuned.by_label()):
            if (truth == 1).any():
                policy = decisions.labels.get(label, decisions.default)
                thresholds[label] = choose_threshold(scores, truth, policy, f"{label} on {source}")
                flags[:, column] = outcomes.scores[:, column] >= thresholds[label]
        return replace(outcomes, flags=flags), thresholds

    def _figures(self, outcomes: Outcomes) -> Figures:
        return figures(outcomes, self.settings.two_class, self.settings.resamples)

    def _actions(self, outcomes: Outcomes) -> dict[str, Action]:
        if outcomes.actions is None or self.classifier.manifest.kind == "multi_class":
            return {}
        taken, labelled = np.array(outcomes.actions), (outcomes.truth == 1).any(axis=1)
        return {
            action: Action(rows=int(own.sum()), labelled=share_estimate(labelled[own]))
            for action in ("block", "review", "allow")
            if (own := taken == action).any()
        }

    def _slices(self, scored: pd.DataFrame, column: str) -> dict[str, Slice]:
        values = scored[column].fillna("").astype(str).str.strip()
        slices = {}
        for value in sorted(values[values != ""].value_counts().index[:_MOST_SLICES]):
            rows, outcomes = self.outcomes(scored[values == value])
            if len(rows):
                auc = mean_of_known(map(roc_auc, outcomes.truth.T, outcomes.scores.T))
                slices[value] = Slice(
                    rows=len(rows),
                    accuracy=share_estimate(outcomes.right),
                    mean_roc_auc=None if isnan(auc) else auc,
                )
        return slices

    def _identity_terms(self, rows: pd.DataFrame, outcomes: Outcomes) -> dict[str, IdentityTerm]:
        clean = ~(outcomes.truth == 1).any(axis=1)
        texts = [text.lower() for text in rows["text"][clean]]
        flagged = ~outcomes.right[clean]
        terms = {}
        for term in self.settings.identity_terms:
            if (mentions := _mentions(term.lower(), texts)).any():
                terms[term] = IdentityTerm(
                    clean_rows=int(mentions.sum()),
                    false_positive_rate=share_estimate(flagged[mentions]),
                )
        return terms


def _mentions(term: str, texts: list[str]) -> Array:
    # Not \b: Chinese has no spaces between words.
    word = re.compile(rf"(?<![a-z]){re.escape(term)}s?(?![a-z])")
    return np.array([term in text and word.search(text) is not None for text in texts], bool)
