"""What both ways of fitting a network share: running it on batches, and validating it."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tonegate.evaluation.metrics import roc_auc
from tonegate.pipeline.features.device import fast_dtype
from tonegate.pipeline.networks.blueprint import Network
from tonegate.pipeline.settings.task import Task
from tonegate.pipeline.training.batches import Batch, Batcher
from tonegate.pipeline.training.losses import focal_loss
from tonegate.runtime.classifier import probabilities


class Fitter:
    def __init__(self, network: Network, batcher: Batcher, pairs: pd.DataFrame, task: Task) -> None:
        self.network, self.batcher, self.pairs = network.to(batcher.device), batcher, pairs
        self.kind, self.settings = task.kind, task.train
        exact = task.architecture.fitted_at_once
        self._dtype = torch.float32 if exact else fast_dtype(batcher.device)

    def fit(self, checkpoint: Path) -> dict[str, Any]:
        """Returns the history: `epochs` and `best_epoch`."""
        raise NotImplementedError

    @torch.no_grad()
    def validation_logits(self) -> tuple[Tensor, Tensor]:
        """Logits and targets of the validation rows."""
        self.network.eval()
        groups = self.batcher.validation_batches(self.settings.batch_size)
        scored = [(self._logits(batch), batch.labels) for batch in map(self.batcher.batch, groups)]
        logits, targets = zip(*scored, strict=True)
        return torch.cat(logits).cpu(), torch.cat(targets).cpu()

    def _represent(self, batch: Batch) -> Tensor:
        ids, special = batch.ids, self.batcher.windower.settings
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
        empty = torch.zeros_like(batch.labels)
        return empty.scatter_reduce(0, owners, by_window, pooling, include_self=False)

    def _validate(self) -> dict[str, float]:
        logits, targets = self.validation_logits()
        areas = [
            roc_auc(truth[~np.isnan(truth)], scores[~np.isnan(truth)])
            for truth, scores in zip(
                targets.numpy().T, probabilities(logits.numpy(), self.kind).T, strict=True
            )
            if 0 in truth and 1 in truth
        ]
        return {
            "validation_loss": focal_loss(logits, targets, self.kind).mean().item(),
            "validation_auc": float(np.mean(areas or [0.5])),
        }
