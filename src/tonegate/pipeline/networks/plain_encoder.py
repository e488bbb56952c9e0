"""A fine-tuned encoder, with one linear layer on its [CLS] vector or on its mean."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from tonegate.pipeline.networks.blueprint import Blueprint, Network, Pretrained
from tonegate.pipeline.networks.encoder import frozen_part, trained_part
from tonegate.pipeline.networks.four_bits import pack, unpack
from tonegate.pipeline.networks.layers import mean_pool
from tonegate.pipeline.settings.networks import PlainEncoderOptions
from tonegate.runtime.errors import TonegateError


class PlainEncoder(Network):
    def __init__(self, options: PlainEncoderOptions, blueprint: Blueprint, encoder: Any) -> None:
        super().__init__()
        self.encoder = trained_part(encoder, options.cached, blueprint.pad_id)
        if (options.layers or 0) > (depth := len(self.encoder.layers)):
            raise TonegateError(f"layers is {options.layers}, but the encoder has {depth}.")
        self.encoder.layers = self.encoder.layers[: options.layers]
        self.has_four_bit_table = options.table_bits == 4
        if options.cached is not None:
            self.frozen = frozen_part(encoder, options.cached, blueprint.pad_id)
        if not options.trainable_table:
            encoder.get_input_embeddings().requires_grad_(False)
        for part in self.encoder.modules():
            if isinstance(part, nn.Dropout) and options.encoder_dropout is not None:
                part.p = options.encoder_dropout
        self.pooling, self.pad_id = options.pooling, blueprint.pad_id
        output = nn.Linear(encoder.config.hidden_size, blueprint.labels)
        self.head = nn.Sequential(nn.Dropout(options.dropout), output)

    def start_from(self, pretrained: Pretrained) -> None:
        if self.has_four_bit_table and self.encoder.embeddings is not None:
            # Rounded before training, so that the layers learn to live with it.
            table = self.encoder.embeddings.word_embeddings.weight
            table.data = torch.from_numpy(unpack(*pack(table.detach().numpy())))

    def encoder_parameters(self) -> Iterator[nn.Parameter]:
        return self.encoder.parameters()

    def represent(self, ids: Tensor, frozen: Tensor | None) -> Tensor:
        states: Tensor = self.encoder(ids, frozen)
        return states[:, 0] if self.pooling == "cls" else mean_pool(states, ids != self.pad_id)


NETWORK = PlainEncoder
