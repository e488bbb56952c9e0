"""A baseline: logistic regression on the TF-IDF of tokens and pairs of tokens."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from tonegate.pipeline.networks.blueprint import Blueprint, ClassicalNetwork, fixed_head
from tonegate.pipeline.networks.tfidf import Tfidf
from tonegate.pipeline.settings.networks import TfidfLogisticOptions


class TfidfLogistic(ClassicalNetwork):
    def __init__(self, options: TfidfLogisticOptions, blueprint: Blueprint, encoder: Any) -> None:
        super().__init__()
        self.cost = options.cost
        self.tfidf = Tfidf(blueprint, rarest=2, bigrams=options.bigrams)
        self.coefficients = nn.Embedding(self.tfidf.size, blueprint.labels)

    def describe(self, batches: list[Tensor]) -> Any:
        return self.tfidf.fit(batches)

    def fit_label(self, features: Any, truth: NDArray[np.bool_], seed: int) -> LogisticRegression:
        model = LogisticRegression(C=self.cost, solver="liblinear", dual=True, max_iter=1000)
        return model.set_params(random_state=seed).fit(features, truth)

    def adopt(self, models: list[LogisticRegression]) -> None:
        self.coefficients.weight.copy_(torch.tensor(np.vstack([m.coef_ for m in models]).T))
        self.head = fixed_head(np.eye(len(models)), [model.intercept_ for model in models])

    def represent(self, ids: Tensor, frozen: Tensor | None) -> Tensor:
        terms, weights = self.tfidf(ids)
        summed: Tensor = (self.coefficients(terms) * weights[..., None]).sum(dim=1)
        return summed


NETWORK = TfidfLogistic
