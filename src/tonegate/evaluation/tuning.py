"""Chooses a policy's thresholds on a user's labelled rows, and says what each one gives."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from pydantic import ValidationError

from tonegate.common.judging import Threshold
from tonegate.evaluation.bootstrap import share_estimate
from tonegate.evaluation.metrics import Array
from tonegate.evaluation.scores import score_matrix
from tonegate.evaluation.thresholds import choose_threshold
from tonegate.runtime.classifier import Classifier
from tonegate.runtime.errors import TonegateError
from tonegate.runtime.policy import NEVER, DecisionRule, Policy
from tonegate.tables.labelled import label_matrix


def parse_target(option: str, text: str) -> Threshold:
    name, _, value = text.strip().rpartition("=")
    try:
        return Threshold.model_validate({} if text == "f1" else {name or "score": value})
    except ValidationError:
        raise TonegateError(
            f"{option} takes precision=P, recall=R, share=S, f1 or a plain threshold, "
            f"with numbers between 0 and 1. Found '{text}'."
        ) from None


def tune(
    classifier: Classifier,
    rows: pd.DataFrame,
    labels: Sequence[str],
    block: Threshold | None,
    review: Threshold | None,
) -> tuple[Policy, dict[str, list[str]]]:
    """The classifier's policy with new thresholds for `labels`; and by label, what they give."""
    old = classifier.policy or Policy()
    own = {label: round(at, 4) for label, at in DecisionRule(classifier.manifest).block.items()}
    blocks, reviews, notes = dict(old.block), dict(old.review), {}
    for label in classifier.labels:
        truth, scores = label_matrix(rows, [label])[:, 0], score_matrix(rows, [label])[:, 0]
        truth, scores = truth[~np.isnan(truth)], scores[~np.isnan(truth)]
        if label in labels and truth.any():
            blocks[label] = classifier.rule.block[label]
            if block:
                blocks[label] = _level(scores, truth, block, label)
            # What cannot be blocked precisely still goes to a person.
            lower = reviews.get(label, own[label] if blocks[label] == NEVER else None)
            if review:
                lower = _level(scores, truth, review, label)
            if lower is not None:
                reviews[label] = lower if lower < blocks[label] else NEVER
            notes[label] = [f"{int(truth.sum()):,} positives in {len(truth):,} rows"] + [
                f"{title}: {_outcome(scores >= np.float32(level), truth == 1)}"
                for title, level in (("block", blocks[label]), ("review or block", lower))
                if level is not None and level <= blocks[label]
            ]
        elif block and block.precision and label not in blocks and own[label] != NEVER:
            blocks[label] = NEVER
            reviews.setdefault(label, own[label])
            notes[label] = ["not tuned, so it blocks nothing, and sends what it flags to review"]
    if not any(label in labels and (rows[f"label_{label}"] == 1).any() for label in own):
        raise TonegateError(f"No row is positive for {', '.join(labels)}, so nothing can be tuned.")
    return replace(old, block=blocks, review=reviews), notes


def _level(scores: Array, truth: Array, target: Threshold, label: str) -> float:
    """With the fewest digits that flag the same rows, and stay close to the exact one."""
    exact = choose_threshold(scores, truth, target, label)
    if target.score is not None:
        return exact
    flagged = (scores >= np.float32(exact)).sum()
    rounded = (float(f"{exact:.{digits}g}") for digits in range(3, 10))
    return next((one for one in rounded if (scores >= np.float32(one)).sum() == flagged), exact)


def _outcome(flagged: Array, positive: Array) -> str:
    if not flagged.any():
        return "nothing"
    shares = {"precision": positive[flagged], "recall": flagged[positive], "share of rows": flagged}
    return ", ".join(
        "{} {value:.3f} ({low:.3f}-{high:.3f})".format(name, **share_estimate(events))
        for name, events in shares.items()
    )
