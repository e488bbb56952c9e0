"""CoGate-LSTM (Mohammad, arXiv 2510.17018): fused embeddings, a cosine gate, BiLSTMs, attention."""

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
from tonegate.pipeline.networks.encoder import frozen_part
from tonegate.pipeline.networks.layers import (
    Bidirectional,
    Gated,
    attention_bias,
    max_pool,
    mean_pool,
)
from tonegate.pipeline.settings.networks import CoGateLstmOptions

_ALPHABET = 256
_LONGEST_TOKEN = 12
_CHARACTER_WIDTH = 16
_SENTENCE_GAIN = 4


class CoGateLstm(Network):
    def __init__(self, options: CoGateLstmOptions, blueprint: Blueprint, encoder: Any) -> None:
        super().__init__()
        self.pad_id = blueprint.pad_id
        size, width = options.dimension, 2 * options.lstm_units
        # Summing one projection a source equals projecting their concatenation.
        self.sources = nn.ModuleDict()
        for name in options.word_vectors:
            table = nn.Embedding(blueprint.vocabulary, blueprint.table_widths[name])
            projection = nn.Linear(table.embedding_dim, size)
            self.sources[name] = nn.Sequential(table.requires_grad_(False), projection)
        self.table = nn.Embedding(blueprint.vocabulary, size) if options.trainable_table else None
        pooled, self.shortcut = 2 * width, options.sentence_shortcut
        if options.cached is not None:
            self.frozen = frozen_part(encoder, options.cached, self.pad_id)
            hidden = encoder.config.hidden_size
            self.sentence_to_tokens = nn.Linear(hidden, size)
            if self.shortcut:
                self.sentence_to_head = nn.Sequential(nn.Linear(hidden, width), nn.ReLU())
                pooled += width
        self.gated = Gated(options.gate, size)
        self.dropout = nn.Dropout(options.dropout)
        self.lstms = nn.ModuleList(
            Bidirectional(nn.LSTM, width if depth else size, options.lstm_units)
            for depth in range(options.lstm_layers)
        )
        self.attention = _Attention(width, options.attention_heads) if options.attention else None
        self.characters = None
        if options.characters:
            self.characters = _CharacterLstm(blueprint.vocabulary, options.character_units)
            pooled += 2 * options.character_units
        self.head = nn.Sequential(nn.Dropout(options.dropout), nn.Linear(pooled, blueprint.labels))

    def start_from(self, pretrained: Pretrained) -> None:
        for name in self.sources:
            self.get_parameter(f"sources.{name}.0.weight").data.copy_(pretrained.tables[name])
        if self.table is not None:
            fill_from_components(self.table, pretrained.tables["pretrained"], spread=0.3)
        if self.characters is not None:
            self.characters.learn_spellings(pretrained.tokens)

    def represent(self, ids: Tensor, frozen: Tensor | None) -> Tensor:
        mask = ids != self.pad_id
        parts = [source(ids) for source in self.sources.values()]
        pooled = []
        if self.table is not None:
            parts.append(self.table(ids))
        if frozen is not None:
            # At unit length, like the word vectors. Longer, it drowns the tokens that it joins.
            sentence = self.dropout(functional.normalize(frozen, dim=-1))
            parts.append(self.sentence_to_tokens(sentence) * mask[..., None])
            if self.shortcut:
                pooled.append(self.sentence_to_head(sentence[:, 0] * _SENTENCE_GAIN))
        states = self.dropout(self.gated(sum(parts[1:], parts[0])))
        for depth, lstm in enumerate(self.lstms):
            states = lstm(states, mask) + states if depth else lstm(states, mask)
        if self.attention is not None:
            states = self.attention(states, mask)
        if self.characters is not None:
            pooled.append(self.characters(ids, mask))
        return torch.cat([*pooled, max_pool(states, mask), mean_pool(states, mask)], dim=1)


class _Attention(nn.Module):
    """Multi-head self-attention around a residual connection."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.scale = heads, (width // heads) ** -0.5
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * width)
        self.merge = nn.Linear(width, width)
        nn.init.normal_(self.merge.weight, std=0.01)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        projected = self.project(self.norm(states))
        by_head = projected.view(states.shape[0], states.shape[1], 3 * self.heads, -1)
        query, key, value = by_head.transpose(1, 2).split(self.heads, dim=1)
        # Written out, since the fused kernel's backward pass is slow on a CPU at this size.
        affinity = (query * self.scale) @ key.transpose(2, 3) + attention_bias(mask, query.dtype)
        attended = affinity.softmax(dim=-1) @ value
        merged: Tensor = self.merge(attended.transpose(1, 2).flatten(2))
        return states + merged


class _CharacterLstm(nn.Module):
    """Reads the window letter by letter. Its tokens spell it, so the graph needs no other input."""

    spellings: Tensor

    def __init__(self, vocabulary: int, units: int) -> None:
        super().__init__()
        self.register_buffer("spellings", torch.ones(vocabulary, _LONGEST_TOKEN, dtype=torch.uint8))
        self.letters = nn.Embedding(_ALPHABET, _CHARACTER_WIDTH)
        self.lstm = Bidirectional(nn.LSTM, _CHARACTER_WIDTH, units)

    def learn_spellings(self, tokens: list[str]) -> None:
        """As UTF-8 bytes, with a space where a word starts."""
        marks_continuation = any(token.startswith("##") for token in tokens)
        spelt = bytearray()
        for token in tokens:
            word = f" {token}".replace(" ##", "") if marks_continuation else token
            letters = word.replace("▁", " ").replace("Ġ", " ").encode() or b" "
            spelt += letters[:_LONGEST_TOKEN].ljust(_LONGEST_TOKEN, b"\0")
        self.spellings.copy_(torch.frombuffer(spelt, dtype=torch.uint8).view_as(self.spellings))

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        spaced = (self.spellings[ids].long() * mask[..., None]).flatten(1)
        # Close the gaps between tokens. All the gaps land in column 0, which is cut off.
        places = (spaced > 0).long().cumsum(1) * (spaced > 0)
        packed = functional.pad(torch.zeros_like(spaced), (1, 0)).scatter(1, places, spaced)
        letters = packed[:, 1 : places.max() + 1]
        return max_pool(self.lstm(self.letters(letters), letters > 0), letters > 0)


NETWORK = CoGateLstm
