"""ALBERT-CRNN (DOI 10.13705/j.issn.1671-6841.2020359): encoder, convolutions, BiGRU, dense."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AlbertConfig, AlbertModel

from tonegate.networks.blueprint import Blueprint, Network, Pretrained, fill_from_components
from tonegate.networks.encoder import frozen_part, trained_part
from tonegate.networks.layers import BothWays, last_real, neighbours
from tonegate.networks.options import AlbertCrnnOptions, SmallAlbert


class AlbertCrnn(Network):
    def __init__(self, options: AlbertCrnnOptions, blueprint: Blueprint, encoder: Any) -> None:
        super().__init__()
        self.options, self.pad_id = options, blueprint.pad_id
        if options.small_albert is not None:
            encoder = _small_albert(options.small_albert, blueprint)
        self.encoder = trained_part(encoder, options.frozen, self.pad_id)
        if options.frozen is not None:
            self.frozen = frozen_part(encoder, options.frozen, self.pad_id)
        self.convolutions = nn.ModuleList(
            nn.Linear(encoder.config.hidden_size * width, options.filters)
            for width in options.widths
        )
        maps = len(options.widths) if options.combine == "concatenate" else 1
        self.gru = BothWays(nn.GRU, maps * options.filters, options.gru_units)
        self.head = nn.Sequential(
            nn.Linear(2 * options.gru_units, options.dense_units),
            nn.ReLU(),
            nn.Dropout(options.dropout),
            nn.Linear(options.dense_units, blueprint.labels),
        )

    def start_from(self, pretrained: Pretrained) -> None:
        if self.options.small_albert is not None and self.encoder.embeddings is not None:
            table = self.encoder.embeddings.word_embeddings
            fill_from_components(table, pretrained.tables["pretrained"], spread=0.2)

    def encoder_parameters(self) -> Iterator[nn.Parameter]:
        return self.encoder.parameters() if self.options.holds_encoder else iter(())

    def represent(self, ids: Tensor, frozen: Tensor | None) -> Tensor:
        mask, pool = ids != self.pad_id, self.options.pool
        states = self.encoder(ids, frozen) * mask[..., None]
        maps = []
        for width, convolution in zip(self.options.widths, self.convolutions, strict=True):
            offsets = range(-((width - 1) // 2), width // 2 + 1)
            features = convolution(neighbours(states, offsets)).relu() * mask[..., None]
            # Features are never negative, so the zeros of padding cannot win the pooling.
            padded = functional.pad(features.transpose(1, 2), (0, pool - 1))
            maps.append(functional.max_pool1d(padded, pool).transpose(1, 2))
        added = self.options.combine == "add"
        combined = sum(maps[1:], maps[0]) if added else torch.cat(maps, dim=-1)
        mask = mask[:, ::pool]
        ahead, back = self.gru(combined, mask).split(self.options.gru_units, dim=-1)
        return torch.cat([last_real(ahead, mask), back[:, 0]], dim=1)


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
