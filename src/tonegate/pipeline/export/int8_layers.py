"""Integer arithmetic for a network's large linear layers, with scales that are fixed at export."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, PreTrainedConfig

from tonegate.pipeline.export.nodes import LARGEST_WEIGHT, node, quantised
from tonegate.pipeline.networks.blueprint import Network

# In a smaller layer, rounding the input costs about what the integers save.
_SMALLEST_LAYER = 100_000
# How much of the inputs' unevenness moves into the weights (SmoothQuant, Xiao et al. 2023).
_SMOOTHING = 0.7
_FUSED = "tonegate_fused"


@dataclass
class Inputs:
    """What a layer was given on the calibration texts. Each tensor is (input channels,)."""

    lowest: Tensor
    highest: Tensor
    total: Tensor
    count: int = 0


@torch.no_grad()
def observe(
    network: Network, layers: Iterable[nn.Linear], batches: list[Tensor]
) -> dict[nn.Module, Inputs]:
    seen: dict[nn.Module, Inputs] = {
        layer: Inputs(*torch.zeros(3, layer.in_features)) for layer in layers
    }

    def note(layer: nn.Module, given: tuple[Tensor, ...]) -> None:
        rows, own = given[0].flatten(0, -2), seen[layer]
        own.lowest, own.highest = (
            own.lowest.minimum(rows.amin(0)),
            own.highest.maximum(rows.amax(0)),
        )
        own.total, own.count = own.total + rows.sum(0), own.count + len(rows)

    hooks = [layer.register_forward_pre_hook(note) for layer in seen]
    for ids in batches if seen else []:
        network(ids)
    for hook in hooks:
        hook.remove()
    return seen


class Int8Linear(nn.Module):
    """`features.bundle_weights` turns these buffers back into a float layer."""

    def __init__(self, layer: nn.Linear, seen: Inputs) -> None:
        super().__init__()
        weight = layer.weight.detach().T  # (inputs, outputs)
        reach = seen.highest.maximum(-seen.lowest).clamp(min=1e-2)
        # A few channels of a transformer are far larger than the rest, and would set the scale.
        smoothing = (
            weight.square().mean(1).sqrt().clamp(min=1e-4) ** (1 - _SMOOTHING) / reach**_SMOOTHING
        )
        low, high = (seen.lowest * smoothing).min(), (seen.highest * smoothing).max()
        step = ((high - low) / 255).clamp(min=1e-8)
        smoothed = weight / smoothing[:, None]
        scales = smoothed.abs().amax(0).clamp(min=1e-12) / LARGEST_WEIGHT
        int8 = (smoothed / scales).round()
        # Rounding the weights shifts each output's mean, which the bias can take back.
        shift = (seen.total / seen.count * smoothing) @ (int8 * scales - smoothed)
        self.smoothing, self.step = nn.Buffer(smoothing), nn.Buffer(step)
        self.zero_point = nn.Buffer((-low / step).round().byte())
        self.int8, self.scales = nn.Buffer(int8.char().contiguous()), nn.Buffer(scales)
        self.bias = nn.Buffer(layer.bias.detach() - shift)
        self.weight_zero_point = nn.Buffer(torch.zeros((), dtype=torch.int8))

    def forward(self, states: Tensor) -> Tensor:
        return node(
            "com.microsoft::MatMulIntegerToFloat",
            quantised(states * self.smoothing, self.step, self.zero_point),
            *(
                self.int8,
                self.step,
                self.scales,
                self.zero_point,
                self.weight_zero_point,
                self.bias,
            ),
            like=states.new_empty(*states.shape[:-1], len(self.bias)),
        )


def quantise_layers(network: Network, batches: list[Tensor]) -> bool:
    """Changes the network in place, and says whether it had any layer that is worth it."""
    names = {
        name: part
        for name, part in network.named_modules(remove_duplicate=False)
        if isinstance(part, nn.Linear)
        and part.weight.numel() >= _SMALLEST_LAYER
        and not name.startswith("head.")
    }
    seen = observe(network, names.values(), batches)
    int8 = {layer: Int8Linear(layer, seen[layer]) for layer in set(names.values())}
    for name, layer in names.items():
        network.set_submodule(name, int8[layer])
    for part in network.modules() if names else []:
        if isinstance(config := getattr(part, "config", None), PreTrainedConfig):
            config.update({"_attn_implementation": _FUSED})
    return bool(names)


def _fused_attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Any, **options: Any
) -> tuple[Tensor, None]:
    """Given (batch, heads, tokens, width). It needs no mask, as these batches hold no padding."""
    heads, width = int(query.shape[1]), int(query.shape[3])
    flat = [_reshaped(own.transpose(1, 2), heads * width) for own in (query, key, value)]
    attended = node("com.microsoft::MultiHeadAttention", *flat, like=flat[0], num_heads_i=heads)
    return attended, None


def _reshaped(states: Tensor, width: int) -> Tensor:
    """(batch, tokens, width), with no nodes that look up the first two sizes."""
    return node("Reshape", states, torch.tensor([0, 0, width]), like=states.flatten(2))


AttentionInterface.register(_FUSED, _fused_attention)
