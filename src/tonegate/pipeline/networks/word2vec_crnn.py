"""A baseline: ALBERT-CRNN with Word2Vec in the encoder's place."""

from typing import Any

from torch import Tensor

from tonegate.pipeline.networks.blueprint import Blueprint
from tonegate.pipeline.networks.crnn import FinalStates, PooledConvolutions, dense_head
from tonegate.pipeline.networks.word2vec import Word2VecNetwork
from tonegate.pipeline.settings.networks import Word2VecCrnnOptions


class Word2VecCrnn(Word2VecNetwork):
    def __init__(self, options: Word2VecCrnnOptions, blueprint: Blueprint, encoder: Any) -> None:
        super().__init__(blueprint)
        self.convolutions = PooledConvolutions(self.width, options)
        self.gru = FinalStates(self.convolutions.outputs, options)
        self.head = dense_head(self.gru.outputs, options, blueprint.labels)

    def represent(self, ids: Tensor, frozen: Tensor | None) -> Tensor:
        summary: Tensor = self.gru(*self.convolutions(self.table(ids), ids != self.pad_id))
        return summary


NETWORK = Word2VecCrnn
