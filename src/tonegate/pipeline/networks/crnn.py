"""The convolutions, BiGRU and dense layers that ALBERT-CRNN shares with its baselines."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tonegate.pipeline.networks.layers import Bidirectional, last_real, neighbours
from tonegate.pipeline.settings.networks import CnnSizes, CrnnSizes, DenseSizes, GruSizes


class Convolutions(nn.ModuleList):
    def __init__(self, inputs: int, sizes: CnnSizes) -> None:
        super().__init__(nn.Linear(inputs * width, sizes.filters) for width in sizes.widths)
        self.widths = sizes.widths

    def maps(self, states: Tensor, mask: Tensor) -> list[Tensor]:
        """One a width. They are never negative, so the zeros of padding cannot win a pooling."""
        states = states * mask[..., None]
        offsets = (range(-((width - 1) // 2), width // 2 + 1) for width in self.widths)
        return [
            convolution(neighbours(states, around)).relu() * mask[..., None]
            for around, convolution in zip(offsets, self, strict=True)
        ]


class PooledConvolutions(Convolutions):
    def __init__(self, inputs: int, sizes: CrnnSizes) -> None:
        super().__init__(inputs, sizes)
        self.pool, self.added = sizes.pool, sizes.combine == "add"
        self.outputs = sizes.filters * (1 if self.added else len(sizes.widths))

    def forward(self, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The shortened sequence, and its mask."""
        maps = []
        for features in self.maps(states, mask):
            padded = functional.pad(features.transpose(1, 2), (0, self.pool - 1))
            maps.append(functional.max_pool1d(padded, self.pool).transpose(1, 2))
        combined = sum(maps[1:], maps[0]) if self.added else torch.cat(maps, dim=-1)
        return combined, mask[:, :: self.pool]


class FinalStates(Bidirectional):
    """A BiGRU's last state in each direction."""

    def __init__(self, inputs: int, sizes: GruSizes) -> None:
        super().__init__(nn.GRU, inputs, sizes.gru_units)
        self.outputs = 2 * sizes.gru_units

    def forward(self, sequence: Tensor, mask: Tensor) -> Tensor:
        ahead, back = super().forward(sequence, mask).split(self.outputs // 2, dim=-1)
        return torch.cat([last_real(ahead, mask), back[:, 0]], dim=1)


def dense_head(inputs: int, sizes: DenseSizes, labels: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, sizes.dense_units),
        nn.ReLU(),
        nn.Dropout(sizes.dropout),
        nn.Linear(sizes.dense_units, labels),
    )
