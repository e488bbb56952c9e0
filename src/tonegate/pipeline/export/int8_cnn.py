"""`gated_cnn` in bytes from the token table to the pooling."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tonegate.pipeline.export.nodes import LARGEST_WEIGHT, node
from tonegate.pipeline.networks.gated_cnn import GatedCnn, bigram_rows

_HEADROOM = 1.1


class Int8Cnn(nn.Module):
    """The graph keeps the float weights under their names, so that the bundle can be a base.

    All that does not depend on the ids is constant, and the runtime computes it once, on loading.
    """

    @torch.no_grad()
    def __init__(self, network: GatedCnn, batches: list[Tensor]) -> None:
        super().__init__()
        self.table, self.per_token, self.bigrams = network.table, network.per_token, network.bigrams
        self.convolutions, self.head = network.convolutions, network.head
        self.pad_id, self.dilations = network.pad_id, network.dilations
        # What 1 stands for in each channel: of the token vectors, then of each layer's output.
        vectors = self.per_token(self.table.weight).abs().amax(0)
        if self.bigrams is not None:
            vectors = torch.cat([vectors, self.bigrams.weight.abs().amax(0)])
        peaks = [[own.amax((0, 1)) for own in network.feature_maps(ids)] for ids in batches]
        steps = [
            vectors / 127,
            *(torch.stack(own).amax(0) * _HEADROOM / 255 for own in zip(*peaks, strict=True)),
        ]
        self.steps = [own.maximum(own.mean() / 4).clamp(min=1e-8) for own in steps]

    def forward(self, ids: Tensor) -> Tensor:
        one, zero = torch.tensor(1.0), torch.tensor(0, dtype=torch.uint8)
        is_word = torch.arange(self.table.num_embeddings)[:, None] != self.pad_id
        table = self.per_token(self.table.weight) * is_word
        width = int(table.shape[1])
        mask = (ids != self.pad_id)[..., None]
        # (batch, tokens, channels). Only the token vectors can be negative.
        states, zero_point = _look_up(table, self.steps[0][:width], ids), torch.tensor(128).byte()
        if self.bigrams is not None:
            rows = bigram_rows(ids, self.pad_id, self.bigrams.num_embeddings)
            pairs = _look_up(self.bigrams.weight, self.steps[0][width:], rows)
            states = torch.cat([states, pairs], dim=-1)
        for depth, (gap, layer) in enumerate(zip(self.dilations, self.convolutions, strict=True)):
            given, wanted = self.steps[depth], self.steps[depth + 1]
            # (outputs, inputs, 3 tokens). The residual connection joins the middle token's weights.
            weight = layer.get_parameter("weight").view(len(wanted), 3, len(given)).transpose(1, 2)
            if depth:
                weight = weight + functional.pad(torch.eye(len(given))[..., None], (1, 1))
            weight = weight * given[:, None] / wanted[:, None, None]
            scales = weight.abs().amax((1, 2)).clamp(min=1e-12) / LARGEST_WEIGHT
            states = node(
                "com.microsoft::QLinearConv",
                *(states, one, zero_point),
                *((weight / scales[:, None, None]).round().char(), scales, zero.char()),
                # An output whose zero point is 0 is cut off there, which is the ReLU.
                *(one, zero, (layer.get_parameter("bias") / wanted / scales).round().int()),
                like=states.new_empty(*ids.shape, len(wanted)),
                channels_last_i=1,
                dilations_i=[gap],
                pads_i=[gap, gap],
            )
            states, zero_point = states * mask.byte(), zero
        # Sums of bytes are exact in float32, so padding cannot change them.
        pooled = states.amax(dim=1).float(), states.float().sum(dim=1) / mask.sum(dim=1)
        logits: Tensor = self.head(torch.cat([own * self.steps[-1] for own in pooled], dim=1))
        return logits


def _look_up(table: Tensor, steps: Tensor, rows: Tensor) -> Tensor:
    return torch.embedding(((table / steps).round() + 128).byte(), rows)
