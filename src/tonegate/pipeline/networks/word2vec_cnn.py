"""A baseline (Kim 2014): convolutions on Word2Vec, each pooled over the whole window."""

from typing import Any

import torch
from torch import Tensor

from tonegate.pipeline.networks.blueprint import Blueprint
from tonegate.pipeline.networks.crnn import Convolutions, dense_head
from tonegate.pipeline.networks.word2vec import Word2VecNetwork
from tonegate.pipeline.settings.networks import Word2VecCnnOptions


class Word2VecCnn(Word2VecNetwork):
    def __init__(self, options: Word2VecCnnOptions, blueprint: Blueprint, encoder: Any) -> None:
        super().__init__(blueprint)
        self.convolutions = Convolutions(self.width, options)
        self.head = dense_head(len(options.widths) * options.filters, options, blueprint.labels)

    def represent(self, ids: Tensor, frozen: Tensor | None) -> Tensor:
        maps = self.convolutions.maps(self.table(ids), ids != self.pad_id)
        return torch.cat(maps, dim=-1).max(dim=1).values


NETWORK = Word2VecCnn
