"""The student: CoGate's cosine gate in front of a few dilated convolutions."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tonegate.pipeline.networks.blueprint import (
    Blueprint,
    Network,
    Pretrained,
    fill_from_components,
)
from tonegate.pipeline.networks.layers import Gated, neighbours
from tonegate.pipeline.settings.networks import GatedCnnOptions

_BIGRAM_WIDTH = 16
_HASH_PRIME = 1_000_003


class GatedCnn(Network):
    def __init__(self, options: GatedCnnOptions, blueprint: Blueprint, encoder: Any) -> None:
        super().__init__()
        self.pad_id, self.dilations = blueprint.pad_id, options.dilations
        self.table = nn.Embedding(blueprint.vocabulary, options.table_width)
        # What it learns about pretrained vectors holds for words that training never saw.
        self.per_token = nn.Sequential(
            nn.Linear(options.table_width, options.dimension),
            Gated(options.gate, options.dimension),
        )
        self.bigrams, inputs = None, options.dimension
        if options.bigram_buckets:
            # Zeros, so that a pair that training never saw says nothing.
            self.bigrams = nn.Embedding(options.bigram_buckets, _BIGRAM_WIDTH, padding_idx=0)
            nn.init.zeros_(self.bigrams.weight)
            inputs += _BIGRAM_WIDTH
        self.dropout = nn.Dropout(options.dropout)
        self.convolutions = nn.ModuleList(
            nn.Linear(3 * (options.channels if depth else inputs), options.channels)
            for depth in range(len(options.dilations))
        )
        self.head = nn.Sequential(
            nn.Linear(2 * options.channels, options.dense_units),
            nn.ReLU(),
            nn.Dropout(options.dropout),
            nn.Linear(options.dense_units, blueprint.labels),
        )

    def start_from(self, pretrained: Pretrained) -> None:
        fill_from_components(self.table, pretrained.tables["pretrained"], spread=0.5)

    def represent(self, ids: Tensor, frozen: Tensor | None) -> Tensor:
        states, tokens = self.feature_maps(ids)[-1], (ids != self.pad_id).sum(dim=1, keepdim=True)
        # States are never negative and are zero at padding, so pooling needs no mask.
        return torch.cat([states.max(dim=1).values, states.sum(dim=1) / tokens], dim=1)

    def feature_maps(self, ids: Tensor) -> list[Tensor]:
        """Each convolution's output, as (batch, tokens, channels)."""
        if torch.onnx.is_in_onnx_export():
            # On the whole table this is a constant, so the runtime does it once, on loading.
            states = torch.embedding(self.per_token(self.table.weight), ids)
        else:
            states = self.per_token(self.table(ids))
        if self.bigrams is not None:
            pairs = self.bigrams(bigram_rows(ids, self.pad_id, self.bigrams.num_embeddings))
            states = torch.cat([states, pairs.to(states.dtype)], dim=-1)
        mask = (ids != self.pad_id)[..., None].to(states.dtype)
        states = states * mask
        if self.training:
            # One draw a text and channel costs far less than one a token.
            states = states * self.dropout(torch.ones_like(states[:, :1]))
        maps = []
        for depth, (gap, layer) in enumerate(zip(self.dilations, self.convolutions, strict=True)):
            features = layer(neighbours(states, range(-gap, gap + 1, gap)))
            # Adding before the ReLU lets context cancel a word, as "not" does.
            states = (features + states if depth else features).relu() * mask
            maps.append(states)
        return maps


def bigram_rows(ids: Tensor, pad_id: int, buckets: int) -> Tensor:
    """For each token, the row of it and the token before. Padding gets row 0, which stays zero."""
    before = functional.pad(ids, (1, 0))[:, :-1]
    return (torch.fmod(before * _HASH_PRIME + ids, buckets - 1) + 1) * (ids != pad_id)


NETWORK = GatedCnn
