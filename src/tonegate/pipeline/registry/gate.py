"""The promotion rule. Each function gives the reasons against a candidate; none means it passes."""

import numpy as np
import pandas as pd

from tonegate.evaluation.behaviour import check_behaviour
from tonegate.evaluation.bootstrap import Estimate, paired_difference
from tonegate.evaluation.metrics import Array, mean_of_known, roc_auc
from tonegate.evaluation.scores import headline_rows, one_a_group, score_matrix, with_scores
from tonegate.pipeline.registry.evidence import Champion
from tonegate.pipeline.registry.summary import Compared, Comparison
from tonegate.pipeline.settings.task import PromotionGate, Task
from tonegate.runtime.bundle import Manifest
from tonegate.runtime.classifier import Classifier
from tonegate.tables.labelled import label_matrix

_CHANCE = 0.5
# A network that learned nothing still follows length or style, and so can stray above 0.5.
CLEAR_OF_CHANCE = 0.6
_RESAMPLES = 1000


def against_chance(scored: pd.DataFrame, labels: list[str], gate: PromotionGate) -> list[str]:
    rows = one_a_group(headline_rows(scored), labels)
    truth, scores = _judged_truth(rows, labels, gate), score_matrix(rows, labels)
    lead, _ = paired_difference(truth, scores, np.zeros_like(scores), _RESAMPLES, gate.confidence)
    if lead is None:
        return ["It cannot be judged: no label has both positive and negative test rows."]
    if _CHANCE + lead["low"] > CLEAR_OF_CHANCE:
        return []
    return [
        f"It does not clearly beat chance: its mean ROC-AUC is {_CHANCE + lead['value']:.3f} and "
        f"may be as low as {_CHANCE + lead['low']:.3f}, where above {CLEAR_OF_CHANCE} is needed."
    ]


def incomparable(candidate: Manifest, champion: Manifest) -> list[str]:
    if (candidate.labels, candidate.kind) != (champion.labels, champion.kind):
        before, after = (f"{', '.join(own.labels)} ({own.kind})" for own in (champion, candidate))
        return [f"The labels changed from {before} to {after}, so a person must promote it."]
    if candidate.lineage.get("key_version") != champion.lineage.get("key_version"):
        return ["The split's key changed, so no rows are known to be new to both models."]
    return []


def against_champion(
    task: Task, candidate: Classifier, scored: pd.DataFrame, champion: Champion
) -> tuple[list[str], Comparison | None]:
    """`scored` is the candidate's test rows. Those that the champion was fitted on are left out."""
    labels, gate = candidate.labels, task.gate
    rows = one_a_group(champion.never_fitted_on(headline_rows(scored)), labels)
    truth, new = _judged_truth(rows, labels, gate), score_matrix(rows, labels)
    old = score_matrix(with_scores(champion.classifier, rows, champion.test_scores), labels)
    mean, by_column = paired_difference(truth, new, old, _RESAMPLES, gate.confidence)
    if mean is None:
        return ["It cannot be judged: too few test rows are new to the champion too."], None
    aucs = {column: roc_auc(truth[:, column], new[:, column]) for column in by_column}
    passed, passed_before = (
        check_behaviour(model, task.evaluate.behaviour)["passed"]
        for model in (candidate, champion.classifier)
    )
    behaviour = {"candidate": int(passed.sum()), "champion": int(passed_before.sum())}
    comparison = Comparison(
        rows=len(rows),
        mean_roc_auc=_compared(mean_of_known(aucs.values()), mean),
        labels={labels[column]: _compared(aucs[column], own) for column, own in by_column.items()},
        behaviour=behaviour | {"checks": len(passed)},
    )
    reasons = []
    if mean["low"] < -gate.margin:
        reasons.append(
            f"Its mean ROC-AUC may be {-mean['low']:.4f} below the champion's, "
            f"and the margin is {gate.margin:g}."
        )
    for column, change in by_column.items():
        has_enough = (truth[:, column] == 1).sum() >= gate.min_positives
        if has_enough and change["high"] < 0 and change["value"] < -gate.label_margin:
            reasons.append(f"ROC-AUC for {labels[column]} fell by {-change['value']:.4f}.")
    if (lost := behaviour["champion"] - behaviour["candidate"]) > 0:
        reasons.append(f"It fails {lost} more of the behaviour checks than the champion.")
    return reasons, comparison


def _judged_truth(rows: pd.DataFrame, labels: list[str], gate: PromotionGate) -> Array:
    """Labels with too few positives would only add noise, unless they are all that there is."""
    truth = label_matrix(rows, labels)
    has_enough = ((truth == 1).sum(axis=0) >= gate.min_positives) & (truth == 0).any(axis=0)
    return np.where(has_enough, truth, np.nan) if has_enough.any() else truth


def _compared(auc: float, change: Estimate) -> Compared:
    return Compared(
        candidate=auc, champion=auc - change["value"], low=change["low"], high=change["high"]
    )
