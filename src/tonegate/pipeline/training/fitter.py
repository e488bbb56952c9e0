"""What both ways of fitting a network share: running it on batches, and validating it."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor

from tonegate.pipeline.features.device import fast_dtype
from tonegate.pipeline.networks.blueprint import Network
from tonegate.pipeline.settings.task import Task
from tonegate.pipeline.training.batches import Batch, BatchLoader
from tonegate.pipeline.training.losses import focal_loss
from tonegate.runtime.classifier import probabilities
from tonegate.runtime.graph import Scores


class Fitter:
    def __init__(
        self, network: Network, loader: BatchLoader, pairs: pd.DataFrame, task: Task
    ) -> None:
        self.network, self.loader, self.pairs = network.to(loader.device), loader, pairs
        self.kind, self.settings = task.kind, task.train
        exact = task.architecture.is_classical
        self._dtype = torch.float32 if exact else fast_dtype(loader.device)

    def fit(self, checkpoint: Path) -> dict[str, Any]:
        """Returns the history: `epochs` and `best_epoch`."""
        raise NotImplementedError

    def _represent(self, batch: Batch) -> Tensor:
        ids, special = batch.ids, self.loader.windower.settings
        if self.network.training and self.settings.token_dropout:
            # Hiding some tokens keeps the network from relying on any single word.
            hidden = torch.rand(ids.shape, device=ids.device) < self.settings.token_dropout
            ids = ids.masked_fill(hidden & (ids != special["pad_id"]), special["end_id"])
        with torch.autocast(ids.device.type, self._dtype, enabled=self._dtype != torch.float32):
            return self.network.represent(ids, batch.frozen).float()

    def _logits(self, batch: Batch) -> Tensor:
        """Windows are pooled as the runtime pools them."""
        by_window: Tensor = self.network.head(self._represent(batch))
        pooling = "amax" if self.kind == "multi_label" else "mean"
        owners = batch.owners[:, None].expand_as(by_window)
        empty = torch.zeros_like(batch.targets)
        return empty.scatter_reduce(0, owners, by_window, pooling, include_self=False)

    @torch.no_grad()
    def _validate(self) -> dict[str, float]:
        self.network.eval()
        groups = self.loader.validation_batches(self.settings.batch_size)
        scored = [(self._logits(b), b.targets, b.weights) for b in map(self.loader.batch, groups)]
        logits, targets, weights = (torch.cat(parts).cpu() for parts in zip(*scored, strict=True))
        truth, scores = (
            targets.where(weights > 0, torch.nan),
            probabilities(logits.numpy(), self.kind),
        )
        return {
            "validation_loss": focal_loss(logits, targets, weights, self.kind).mean().item(),
            "validation_auc": weighted_roc_auc(truth.numpy(), scores),
        }


def weighted_roc_auc(truth: Scores, scores: Scores) -> float:
    """Each label counts by its rarer kind of row, so that a handful of rows decides nothing."""
    areas, counts = [0.5], [1e-9]
    for own, right, known in zip(scores.T, truth.T, ~np.isnan(truth + scores).T, strict=True):
        if rarer := min(right[known].sum(), (1 - right[known]).sum()):
            areas.append(roc_auc_score(right[known], own[known]))
            counts.append(rarer)
    return float(np.average(areas, weights=counts))
