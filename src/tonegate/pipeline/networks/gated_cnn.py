"""The student: CoGate's cosine gate in front of a few dilated convolutions."""

from typing import Any

import torch
from torch import Tensor, nn

from tonegate.pipeline.networks.blueprint import (
    Blueprint,
    Network,
    Pretrained,
    fill_from_components,
)
from tonegate.pipeline.networks.layers import Gated, neighbours
from tonegate.pipeline.settings.networks import GatedCnnOptions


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
        self.dropout = nn.Dropout(options.dropout)
        self.convolutions = nn.ModuleList(
            nn.Linear(3 * (options.channels if depth else options.dimension), options.channels)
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


NETWORK = GatedCnn
