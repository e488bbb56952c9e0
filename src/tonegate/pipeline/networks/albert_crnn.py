"""ALBERT-CRNN (DOI 10.13705/j.issn.1671-6841.2020359): encoder, convolutions, BiGRU, dense."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor, nn
from transformers import AlbertConfig, AlbertModel

from tonegate.pipeline.networks.blueprint import (
    Blueprint,
    Network,
    Pretrained,
    fill_from_components,
)
from tonegate.pipeline.networks.crnn import FinalStates, PooledConvolutions, dense_head
from tonegate.pipeline.networks.encoder import frozen_part, trained_part
from tonegate.pipeline.settings.networks import AlbertCrnnOptions, SmallAlbert


class AlbertCrnn(Network):
    def __init__(self, options: AlbertCrnnOptions, blueprint: Blueprint, encoder: Any) -> None:
        super().__init__()
        self.options, self.pad_id = options, blueprint.pad_id
        if options.small_albert is not None:
            encoder = _small_albert(options.small_albert, blueprint)
        self.encoder = trained_part(encoder, options.cached, self.pad_id)
        if options.cached is not None:
            self.frozen = frozen_part(encoder, options.cached, self.pad_id)
        self.convolutions = PooledConvolutions(encoder.config.hidden_size, options)
        self.gru = FinalStates(self.convolutions.outputs, options)
        self.head = dense_head(self.gru.outputs, options, blueprint.labels)

    def start_from(self, pretrained: Pretrained) -> None:
        if self.options.small_albert is not None and self.encoder.embeddings is not None:
            table = self.encoder.embeddings.word_embeddings
            fill_from_components(table, pretrained.tables["pretrained"], spread=0.2)

    def encoder_parameters(self) -> Iterator[nn.Parameter]:
        return self.encoder.parameters() if self.options.holds_encoder else iter(())

    def represent(self, ids: Tensor, frozen: Tensor | None) -> Tensor:
        maps, mask = self.convolutions(self.encoder(ids, frozen), ids != self.pad_id)
        summary: Tensor = self.gru(maps, mask)
        return summary


def _small_albert(sizes: SmallAlbert, blueprint: Blueprint) -> AlbertModel:
    config = AlbertConfig(
        vocab_size=blueprint.vocabulary,
        embedding_size=sizes.embedding,
        hidden_size=sizes.hidden,
        num_hidden_layers=sizes.layers,
        num_attention_heads=sizes.hidden // 32,
        intermediate_size=2 * sizes.hidden,
        hidden_act="relu",
        hidden_dropout_prob=0.1,
        initializer_range=0.05,
        pad_token_id=blueprint.pad_id,
    )
    return AlbertModel(config, add_pooling_layer=False)


NETWORK = AlbertCrnn
