"""From raw logits to probabilities and decisions, fitted on validation rows."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tonegate.evaluation.thresholds import choose_threshold
from tonegate.pipeline.settings.task import Task
from tonegate.pipeline.training.losses import focal_loss
from tonegate.runtime.bundle import Kind

# Pulls towards no change, which matters only for a label with a handful of rows.
_SCALE_PRIOR = 2.0
_BIAS_PRIOR = 0.1


def calibrate(logits: Tensor, targets: Tensor, kind: Kind) -> tuple[Tensor, Tensor]:
    """Scales and biases: Platt's for each label, or one temperature for all classes."""
    logits, targets, labels = logits.double(), targets.double(), logits.shape[1]
    log_scales = logits.new_zeros(labels if kind == "multi_label" else 1, requires_grad=True)
    biases = logits.new_zeros(labels, requires_grad=True)
    optimiser = torch.optim.LBFGS([log_scales, biases], max_iter=200, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimiser.zero_grad()
        loss = focal_loss(logits * log_scales.exp() + biases, targets, kind).sum()
        loss = loss + _SCALE_PRIOR * log_scales.square().sum() + _BIAS_PRIOR * biases.square().sum()
        loss.backward()
        return loss

    optimiser.step(objective)
    return log_scales.detach().exp().expand(labels).float(), biases.detach().float()


def choose_decisions(
    scores: NDArray[np.float32], targets: NDArray[np.float32], task: Task
) -> dict[str, Any]:
    """The manifest's thresholds, and what they give on these rows."""
    thresholds, reviews, points = [], [], {}
    for column, label in enumerate(task.labels):
        known = ~np.isnan(targets[:, column])
        own, truth = scores[known, column], targets[known, column] == 1
        extra = {}
        if task.kind == "multi_class":
            flagged = scores[known].argmax(axis=1) == column
        else:
            policy = task.decisions.labels.get(label, task.decisions.default)
            threshold = review = choose_threshold(own, truth, policy, label)
            flagged = own >= threshold
            if label in task.decisions.review:
                policy = task.decisions.review[label]
                review = min(threshold, choose_threshold(own, truth, policy, label))
                extra = {"review_share": _share(((own >= review) & ~flagged).sum(), len(own))}
            thresholds.append(threshold)
            reviews.append(review)
        points[label] = extra | {
            "precision": _share((flagged & truth).sum(), flagged.sum()),
            "recall": _share((flagged & truth).sum(), truth.sum()),
            "flagged_share": _share(flagged.sum(), len(own)),
            "positives": int(truth.sum()),
        }
    return {
        "thresholds": thresholds,
        "review_thresholds": reviews if task.decisions.review else [],
        "operating_points": points,
    }


def _share(part: int, whole: int) -> float:
    return round(float(part / max(whole, 1)), 4)
