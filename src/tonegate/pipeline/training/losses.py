"""The weighted focal loss. Targets may be soft, and NaN where a label is unknown."""

import torch
from torch import Tensor
from torch.nn import functional

from tonegate.runtime.bundle import Kind


def focal_loss(
    logits: Tensor, targets: Tensor, kind: Kind, gamma: float = 0, weights: Tensor | None = None
) -> Tensor:
    """One value a row. `weights` scales each label's positives. The defaults give cross-entropy."""
    known, targets = ~targets.isnan(), targets.nan_to_num()
    positives = targets if weights is None else targets * weights
    if kind == "multi_class":
        log_scores = logits.log_softmax(dim=1)
        terms = positives * log_scores
    else:
        log_scores = functional.logsigmoid(logits)
        terms = positives * log_scores + (1 - targets) * functional.logsigmoid(-logits)
    if gamma:
        # For hard targets this is the usual (1 - p) ** gamma.
        terms = terms * (targets - log_scores.exp()).abs().clamp(min=1e-6) ** gamma
    return -(terms * known).sum(dim=1)


def distillation_loss(logits: Tensor, teacher: Tensor, kind: Kind, temperature: float) -> Tensor:
    """Hinton et al. 2015. Softened scores show how the teacher ranks even the easy rows."""
    cooled = teacher / temperature
    targets = cooled.softmax(dim=1) if kind == "multi_class" else cooled.sigmoid()
    return focal_loss(logits / temperature, targets, kind) * temperature**2


def rare_label_weights(targets: Tensor, power: float) -> Tensor:
    """1 for the commonest label, rising for the others as their rarity to this power."""
    counts = targets.nansum(dim=0).clamp(min=1)
    return torch.pow(counts.max() / counts, power)
