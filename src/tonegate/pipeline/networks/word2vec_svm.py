"""A baseline: an SVM with a Gaussian kernel, on the direction of a window's summed Word2Vec."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.svm import SVC
from torch import Tensor
from torch.nn import functional

from tonegate.pipeline.networks.blueprint import Blueprint, ClassicalNetwork, fixed_head
from tonegate.pipeline.networks.word2vec import Word2VecNetwork
from tonegate.pipeline.settings.networks import Word2VecSvmOptions


class Word2VecSvm(Word2VecNetwork, ClassicalNetwork):
    support: Tensor
    gamma: Tensor

    def __init__(self, options: Word2VecSvmOptions, blueprint: Blueprint, encoder: Any) -> None:
        super().__init__(blueprint)
        self.cost = options.cost
        self.register_buffer("support", torch.empty(0))
        self.register_buffer("gamma", torch.ones(()))

    def describe(self, batches: list[Tensor]) -> NDArray[np.float32]:
        features = torch.cat([self._direction(ids) for ids in batches]).cpu().numpy()
        self.gamma.fill_(1 / max(float(features.var(axis=0).sum()), 1e-2))
        return features

    def fit_label(self, features: Any, truth: NDArray[np.bool_], seed: int) -> SVC:
        return SVC(C=self.cost, gamma=float(self.gamma)).fit(features, truth)

    def adopt(self, models: list[SVC]) -> None:
        stacked = np.concatenate([model.support_vectors_ for model in models])
        # The labels' models share most of their support vectors.
        support, places = np.unique(stacked, axis=0, return_inverse=True)
        owners = np.repeat(np.arange(len(models)), [len(model.support_) for model in models])
        weights = np.zeros((len(models), len(support)))
        np.add.at(weights, (owners, places), np.hstack([model.dual_coef_[0] for model in models]))
        self.register_buffer("support", torch.tensor(support, dtype=torch.float32))
        self.head = fixed_head(weights, [model.intercept_ for model in models])

    def represent(self, ids: Tensor, frozen: Tensor | None) -> Tensor:
        # Vectors fitted on little text are so alike that, uncentred, float32 loses the distances.
        centre = self.support.mean(dim=0)
        own, support = self._direction(ids) - centre, self.support - centre
        squares = (own * own).sum(dim=1, keepdim=True) + (support * support).sum(dim=1)
        return torch.exp(self.gamma * (2 * own @ support.T - squares))

    def _direction(self, ids: Tensor) -> Tensor:
        summed = (self.table(ids) * (ids != self.pad_id)[..., None]).sum(dim=1)
        return functional.normalize(summed, dim=1)


NETWORK = Word2VecSvm
