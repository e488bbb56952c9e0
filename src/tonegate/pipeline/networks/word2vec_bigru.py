"""A baseline: one BiGRU on Word2Vec."""

from typing import Any

from torch import Tensor

from tonegate.pipeline.networks.blueprint import Blueprint
from tonegate.pipeline.networks.crnn import FinalStates, dense_head
from tonegate.pipeline.networks.word2vec import Word2VecNetwork
from tonegate.pipeline.settings.networks import Word2VecBiGruOptions


class Word2VecBiGru(Word2VecNetwork):
    def __init__(self, options: Word2VecBiGruOptions, blueprint: Blueprint, encoder: Any) -> None:
        super().__init__(blueprint)
        self.gru = FinalStates(self.width, options)
        self.head = dense_head(self.gru.outputs, options, blueprint.labels)

    def represent(self, ids: Tensor, frozen: Tensor | None) -> Tensor:
        summary: Tensor = self.gru(self.table(ids), ids != self.pad_id)
        return summary


NETWORK = Word2VecBiGru
