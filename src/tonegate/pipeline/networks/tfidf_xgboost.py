"""A baseline: XGBoost's trees on the TF-IDF of tokens."""

import json
from typing import Any

import numpy as np
import pandas as pd
import torch
import xgboost
from numpy.typing import NDArray
from torch import Tensor

from tonegate.pipeline.networks.blueprint import Blueprint, ClassicalNetwork, fixed_head
from tonegate.pipeline.networks.tfidf import Tfidf
from tonegate.pipeline.settings.networks import TfidfXgboostOptions

# Weights are rounded up to this many steps, or a rounding error could cross a tree's threshold.
# It is a little off a whole number, since a lone token's weight is exactly 1.
_STEPS = 99.7
_NODE_FIELDS = [
    "left_children",
    "right_children",
    "split_indices",
    "split_conditions",
    "default_left",
]


class TfidfXgboost(ClassicalNetwork):
    # By token: its column among those that some tree asks about; 0 for the rest.
    columns: Tensor
    # By tree.
    roots: Tensor
    # By node. A leaf is its own child, and its `values` entry is its output and no threshold.
    asked: Tensor
    values: Tensor
    lower: Tensor
    higher: Tensor
    absent: Tensor

    def __init__(self, options: TfidfXgboostOptions, blueprint: Blueprint, encoder: Any) -> None:
        super().__init__()
        self.options = options
        for name in ("columns", "roots", "asked", "lower", "higher", "absent"):
            self.register_buffer(name, torch.empty(0, dtype=torch.int64))
        self.register_buffer("values", torch.empty(0))
        self.tfidf = Tfidf(blueprint, rarest=5)

    def describe(self, batches: list[Tensor]) -> Any:
        features = self.tfidf.fit(batches)
        features.data = np.ceil(features.data * _STEPS)
        return features

    def fit_label(self, features: Any, truth: NDArray[np.bool_], seed: int) -> xgboost.Booster:
        settings = {
            "objective": "binary:logistic",
            "base_score": 0.5,
            "max_depth": self.options.depth,
            "eta": self.options.shrinkage,
            "subsample": 0.8,
            "colsample_bytree": 0.5,
            "max_bin": 16,
            "seed": seed,
        }
        return xgboost.train(settings, xgboost.DMatrix(features, truth), self.options.trees)

    def adopt(self, models: list[xgboost.Booster]) -> None:
        trees = [tree for model in models for tree in _trees(model)]
        sizes = np.array(list(map(len, trees)))
        roots, nodes = sizes.cumsum() - sizes, pd.concat(trees)
        is_leaf, itself = nodes["left_children"] < 0, np.arange(len(nodes))
        lower, higher = (
            np.where(is_leaf, itself, nodes[side] + roots.repeat(sizes))
            for side in ("left_children", "right_children")
        )
        tokens, asked = np.unique(nodes["split_indices"], return_inverse=True)
        columns = np.zeros(self.tfidf.size, np.int64)
        columns[tokens] = np.arange(len(tokens)) + 1
        arrays = {
            "columns": columns,
            "roots": roots,
            "asked": asked + 1,
            "values": nodes["split_conditions"].to_numpy(np.float32),
            "lower": lower,
            "higher": higher,
            "absent": np.where(nodes["default_left"], lower, higher),
        }
        for name, array in arrays.items():
            self.register_buffer(name, torch.tensor(array))
        sums = np.eye(len(models)).repeat(self.options.trees, axis=1)
        self.head = fixed_head(sums, np.zeros(len(models)))

    def represent(self, ids: Tensor, frozen: Tensor | None) -> Tensor:
        terms, weights = self.tfidf(ids)
        empty = weights.new_zeros(ids.shape[0], int(self.columns.max()) + 1)
        features = (empty.scatter_add(1, self.columns[terms], weights) * _STEPS).ceil()
        nodes = self.roots.expand(ids.shape[0], -1)
        for _ in range(self.options.depth):
            seen = features.gather(1, self.asked[nodes])
            present = torch.where(seen < self.values[nodes], self.lower[nodes], self.higher[nodes])
            nodes = torch.where(seen > 0, present, self.absent[nodes])
        return self.values[nodes]


def _trees(model: xgboost.Booster) -> list[pd.DataFrame]:
    trees = json.loads(model.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    return [pd.DataFrame({name: tree[name] for name in _NODE_FIELDS}) for tree in trees]


NETWORK = TfidfXgboost
