"""A Transformers encoder, cut into a frozen part and a trained part."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from tonegate.pipeline.networks.layers import attention_bias, mean_pool
from tonegate.pipeline.settings.networks import CachedPart
from tonegate.runtime.errors import TonegateError


class SentenceVector(nn.Module):
    """One vector a window, shaped as a sequence of one."""

    def __init__(self, encoder: Any, pooling: str, pad_id: int) -> None:
        super().__init__()
        self.encoder, self.pooling, self.pad_id = encoder, pooling, pad_id
        encoder.pooler = None

    def forward(self, ids: Tensor) -> Tensor:
        mask = ids != self.pad_id
        states: Tensor = self.encoder(
            input_ids=ids,
            attention_mask=attention_bias(mask, self.encoder.dtype),
            token_type_ids=torch.zeros_like(ids),
        )[0]
        return states[:, :1] if self.pooling == "cls" else mean_pool(states, mask)[:, None]


class Layers(nn.Module):
    """Consecutive layers of a BERT or an ALBERT, from token ids or from the layers below."""

    def __init__(self, encoder: Any, chosen: slice, pad_id: int, *, from_ids: bool) -> None:
        super().__init__()
        self.pad_id = pad_id
        self.layers = nn.ModuleList(_layers_of(encoder)[chosen])
        self.embeddings = encoder.embeddings if from_ids else None
        widen = getattr(encoder.encoder, "embedding_hidden_mapping_in", None)
        self.widen = widen if from_ids and widen else nn.Identity()

    def forward(self, ids: Tensor, below: Tensor | None = None) -> Tensor:
        if self.embeddings is not None:
            below = self.embeddings(input_ids=ids, token_type_ids=torch.zeros_like(ids))
        states: Tensor = self.widen(below)
        bias = attention_bias(ids != self.pad_id, states.dtype)
        for layer in self.layers:
            states = layer(states, bias)
        return states


def frozen_part(encoder: Any, cached: CachedPart, pad_id: int) -> nn.Module:
    """The module whose output is cached."""
    part: nn.Module
    if cached.pooling is not None:
        part = SentenceVector(encoder, cached.pooling, pad_id)
    else:
        below = slice(_boundary(encoder, cached.trained_layers))
        part = Layers(encoder, below, pad_id, from_ids=True)
    return part.requires_grad_(False).eval()


def trained_part(encoder: Any, cached: CachedPart | None, pad_id: int) -> Layers:
    """The layers above what is cached, or the whole encoder if nothing is."""
    if cached is None:
        return Layers(encoder, slice(None), pad_id, from_ids=True)
    above = slice(_boundary(encoder, cached.trained_layers), None)
    top = Layers(encoder, above, pad_id, from_ids=False)
    # ALBERT's layers share their weights, and the frozen ones must not move with these.
    return deepcopy(top).requires_grad_(True)


def _boundary(encoder: Any, top_layers: int) -> int:
    depth = len(_layers_of(encoder))
    if top_layers > depth:
        raise TonegateError(f"fine_tune is {top_layers}, but the encoder has {depth} layers.")
    return depth - top_layers


def _layers_of(encoder: Any) -> list[nn.Module]:
    config = encoder.config
    if config.model_type == "albert":
        groups, depth = encoder.encoder.albert_layer_groups, config.num_hidden_layers
        return [groups[index * len(groups) // depth] for index in range(depth)]
    if config.model_type in ("bert", "roberta", "xlm-roberta"):
        return list(encoder.encoder.layer)
    raise TonegateError(f"Fine-tuning needs an ALBERT or BERT, not a {config.model_type}.")
