"""What every network has in common, and how one is built."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from tonegate.pipeline.settings.networks import OPTIONS
from tonegate.runtime.errors import TonegateError

# The train stage's two files.
BLUEPRINT = "blueprint.json"
WEIGHTS = "weights.safetensors"


@dataclass(frozen=True)
class Blueprint:
    """All that fixes a network's shape. A bundle keeps it, so its weights can be loaded again."""

    name: str
    options: dict[str, Any]
    labels: int
    vocabulary: int
    pad_id: int
    table_widths: dict[str, int] = field(default_factory=dict)
    encoder: dict[str, Any] | None = None


@dataclass(frozen=True)
class Pretrained:
    """What a new network starts from. Tables have a row a token."""

    tables: dict[str, Tensor]
    tokens: list[str]


class Network(nn.Module):
    """Token ids to logits, in three steps: `frozen` (cached), `represent`, and `head`.

    SMOTE mixes the output of `represent`. Padding must not change a result.
    """

    # Ends in the linear layer that gives the logits.
    head: nn.Sequential

    def __init__(self) -> None:
        super().__init__()
        self.frozen: nn.Module | None = None

    def represent(self, ids: Tensor, frozen: Tensor | None) -> Tensor:
        raise NotImplementedError

    def start_from(self, pretrained: Pretrained) -> None:
        """Takes over what it can use."""

    def encoder_parameters(self) -> Iterator[nn.Parameter]:
        """Pretrained weights that are fine-tuned, at a lower rate than the rest."""
        return iter(())

    def forward(self, ids: Tensor) -> Tensor:
        frozen = None if self.frozen is None else self.frozen(ids)
        logits: Tensor = self.head(self.represent(ids, frozen))
        return logits


class ClassicalNetwork(Network):
    """A library fits one yes-or-no model a label. The network then computes the same logits."""

    def __init__(self) -> None:
        super().__init__()
        # Fitting decides the shapes of this and of the buffers.
        self.head = fixed_head([[0]], [0])

    def describe(self, batches: list[Tensor]) -> Any:
        """The library's input for these training windows, as a dense or sparse matrix."""
        raise NotImplementedError

    def fit_label(self, features: Any, truth: NDArray[np.bool_], seed: int) -> Any:
        raise NotImplementedError

    def adopt(self, models: list[Any]) -> None:
        """Takes its weights from what `fit_label` returned, in the order of the labels."""
        raise NotImplementedError


def fixed_head(weights: ArrayLike, biases: ArrayLike) -> nn.Sequential:
    output = nn.Linear(*reversed(np.shape(weights)))
    output.weight.data = torch.tensor(np.array(weights, np.float32))
    output.bias.data = torch.tensor(np.array(biases, np.float32).ravel())
    return nn.Sequential(output)


def build_network(blueprint: Blueprint, encoder: Any = None) -> Network:
    """Without `encoder`, one of the right shape is made, for weights that are loaded later."""
    if encoder is None and blueprint.encoder is not None:
        from transformers import AutoConfig, AutoModel

        encoder = AutoModel.from_config(
            AutoConfig.for_model(**blueprint.encoder), attn_implementation="eager"
        )
    options = OPTIONS[blueprint.name].model_validate(blueprint.options)
    module = import_module(f"tonegate.pipeline.networks.{blueprint.name}")
    network: Network = module.NETWORK(options, blueprint, encoder)
    return network


def load_weights(network: Network, weights: Mapping[str, Tensor]) -> Network:
    """Every tensor must be given, under one of its names. Classical networks take its shape too."""
    own = network.state_dict(keep_vars=True)
    loaded = set()
    for name in own.keys() & weights.keys():
        if own[name].shape == weights[name].shape or isinstance(network, ClassicalNetwork):
            own[name].data = weights[name].to(own[name].device, own[name].dtype, copy=True)
            loaded.add(id(own[name]))
    if missing := [name for name, tensor in own.items() if id(tensor) not in loaded]:
        raise TonegateError(f"The saved weights do not fit the network: they lack {missing[0]}.")
    return network


@torch.no_grad()
def fill_from_components(table: nn.Embedding, components: Tensor, spread: float) -> None:
    """Start a trainable table from the leading principal components of the encoder's."""
    leading = components[:, : table.embedding_dim]
    table.weight.normal_(std=spread / 10)
    table.weight[:, : leading.shape[1]] = leading * (spread / leading.std())
