"""Fits the baselines that scikit-learn or XGBoost solve in one call."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import sparse
from tqdm import tqdm

from tonegate.pipeline.networks.blueprint import ClassicalNetwork
from tonegate.pipeline.training.fitter import Fitter
from tonegate.runtime.errors import TonegateError


class ClassicalFitter(Fitter):
    network: ClassicalNetwork

    @torch.no_grad()
    def fit(self, checkpoint: Path) -> dict[str, Any]:
        features, targets = self._examples()
        models = []
        for truth in tqdm(targets.T, desc="labels"):
            known = np.flatnonzero(~np.isnan(truth))
            present = truth[known] > 0.5
            if present.all() or not present.any():
                raise TonegateError("This network needs training rows with and without each label.")
            models.append(self.network.fit_label(features[known], present, self.settings.seed))
        self.network.adopt(models)
        self.network.to(self.loader.device)
        return {"epochs": [{"epoch": 1, "loss": None, **self._validate()}], "best_epoch": 1}

    def _examples(self) -> tuple[Any, Any]:
        """A row is the mean of its windows, and a SMOTE example is a mix of two rows."""
        labels = self.loader.snapshot.targets
        groups = self.loader.shuffled(self.settings.batch_size, np.random.default_rng(0))
        batches = list(map(self.loader.batch, groups))
        windows = self.network.describe([batch.ids for batch in batches])
        owners = np.concatenate(
            [rows[batch.owners.cpu().numpy()] for rows, batch in zip(groups, batches, strict=True)]
        )
        shares = 1 / np.bincount(owners)[owners]
        means = _matrix(shares, owners, np.arange(len(owners)), (len(labels), len(owners)))
        real, weight = self.loader.training, self.pairs["weight"].to_numpy()
        synthetic = len(real) + np.arange(len(weight))
        mixing = _matrix(
            np.concatenate([np.ones(len(real)), 1 - weight, weight]),
            np.concatenate([np.arange(len(real)), synthetic, synthetic]),
            np.concatenate([real, self.pairs["row"], self.pairs["neighbour"]]),
            (len(real) + len(weight), len(labels)),
        )
        return mixing @ means @ windows, mixing @ labels


def _matrix(values: Any, rows: Any, columns: Any, shape: tuple[int, int]) -> sparse.csr_array:
    # scikit-learn's solvers take only 32-bit indices.
    places = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((values.astype(np.float32), places), shape=shape)
