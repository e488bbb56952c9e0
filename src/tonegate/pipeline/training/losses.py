"""The loss: one weighted term for each cell. Tensors are (examples, labels)."""

import torch
from torch import Tensor
from torch.nn import functional

from tonegate.runtime.bundle import Kind


def focal_loss(
    logits: Tensor,
    targets: Tensor,
    weights: Tensor,
    kind: Kind,
    gamma: float = 0,
    positive_weights: Tensor | float = 1,
) -> Tensor:
    """One value an example. Targets run from 0 to 1. The defaults give cross-entropy."""
    positives = targets * positive_weights
    if kind == "multi_class":
        log_scores = logits.log_softmax(dim=1)
        terms = positives * log_scores
    else:
        log_scores = functional.logsigmoid(logits)
        terms = positives * log_scores + (1 - targets) * functional.logsigmoid(-logits)
    if gamma:
        # For targets of 0 and 1 this is the usual (1 - p) ** gamma.
        terms = terms * (targets - log_scores.exp()).abs().clamp(min=1e-6) ** gamma
    return -(terms * weights).sum(dim=1)


def rare_label_weights(targets: Tensor, power: float) -> Tensor:
    """1 for the commonest label, rising for the others as their rarity to this power."""
    counts = targets.nansum(dim=0).clamp(min=1)
    return torch.pow(counts.max() / counts, power)
