"""Layers that several networks use. A `mask` is (batch, length), true at real tokens."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tonegate.pipeline.settings.networks import Gate


class CosineGate(nn.Module):
    """sigmoid(beta * cos(e, v)), for a learned prototype v and sharpness beta."""

    def __init__(self, dimension: int) -> None:
        super().__init__()
        self.prototype = nn.Parameter(torch.randn(dimension) / dimension**0.5)
        self.sharpness = nn.Parameter(torch.tensor(4.0))

    def forward(self, vectors: Tensor) -> Tensor:
        along = (vectors * functional.normalize(self.prototype, dim=0)).sum(-1, keepdim=True)
        lengths = ((vectors * vectors).sum(-1, keepdim=True) + 1e-8).sqrt()
        return torch.sigmoid(self.sharpness * along / lengths)


class Gated(nn.Module):
    """Scales each token's vector by a gate between 0 and 1."""

    def __init__(self, kind: Gate, dimension: int) -> None:
        super().__init__()
        self.gate: nn.Module | None = None
        if kind == "cosine":
            self.gate = CosineGate(dimension)
        elif kind != "none":
            hidden = [nn.Linear(dimension, dimension), nn.ReLU()] if kind == "mlp" else []
            self.gate = nn.Sequential(*hidden, nn.Linear(dimension, 1), nn.Sigmoid())

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors if self.gate is None else vectors * self.gate(vectors)


class Bidirectional(nn.Module):
    """A bidirectional LSTM or GRU layer that padding cannot reach.

    Packed sequences would do the same, but are several times slower on a CPU.
    """

    def __init__(self, cell: type[nn.LSTM] | type[nn.GRU], inputs: int, units: int) -> None:
        super().__init__()
        self.ahead = cell(inputs, units, batch_first=True)
        self.back = cell(inputs, units, batch_first=True)

    def forward(self, sequence: Tensor, mask: Tensor) -> Tensor:
        # Reverses the real tokens and leaves the padding at the end.
        mirror = (mask.sum(1, keepdim=True) - mask.long().cumsum(1)).flatten()
        mirror = mirror + _row_starts(mask).expand_as(mask).flatten()
        back, _ = self.back(sequence.flatten(0, 1)[mirror].view_as(sequence))
        ahead, _ = self.ahead(sequence)
        return torch.cat([ahead, back.flatten(0, 1)[mirror].view_as(ahead)], dim=-1)


def neighbours(sequence: Tensor, offsets: range) -> Tensor:
    """Each token beside its neighbours. A linear layer on this is a convolution, and a fast one."""
    before, after = -offsets[0], offsets[-1]
    padded = functional.pad(sequence, (0, 0, before, after))
    return torch.cat([padded[:, before + at : (at - after) or None] for at in offsets], dim=-1)


def last_real(sequence: Tensor, mask: Tensor) -> Tensor:
    return sequence.flatten(0, 1)[_row_starts(mask)[:, 0] + mask.sum(1) - 1]


def max_pool(sequence: Tensor, mask: Tensor) -> Tensor:
    return sequence.masked_fill(~mask[..., None], -1e4).max(dim=1).values


def mean_pool(sequence: Tensor, mask: Tensor) -> Tensor:
    weights = mask[..., None].to(sequence.dtype)
    return (sequence * weights).sum(dim=1) / weights.sum(dim=1)


def attention_bias(mask: Tensor, dtype: torch.dtype) -> Tensor:
    return (~mask)[:, None, None, :].to(dtype) * -1e4


def _row_starts(mask: Tensor) -> Tensor:
    return torch.arange(mask.shape[0], device=mask.device)[:, None] * mask.shape[1]
