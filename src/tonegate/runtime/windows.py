"""Raw text to windows of token ids, for training and serving alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray
from tokenizers import AddedToken, Tokenizer

from .normalise import Normaliser, Rules

Integers = NDArray[np.int64]

_CHUNK_TEXTS = 4096
_GROUP_WORDS = 128
# In characters, of which each word's place in the table counts as some more.
_CACHE_SIZE = 6_000_000
_WORD_OVERHEAD = 20


class Preprocessing(TypedDict):
    rules: Rules
    window: int
    overlap: int
    start_id: int
    end_id: int
    pad_id: int


@dataclass(frozen=True)
class Windows:
    """Slices of one flat token array, in text order. A blank text owns no window."""

    tokens: NDArray[np.int32]
    starts: Integers
    lengths: Integers
    owners: Integers

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, window: int) -> NDArray[np.int32]:
        return self.tokens[self.starts[window] : self.starts[window] + self.lengths[window]]


class Windower:
    def __init__(self, tokenizer: Tokenizer, settings: Preprocessing) -> None:
        # Another windower may be using this tokenizer, and has then set it up already.
        if not tokenizer.encode_special_tokens:
            # A comment that spells "[PAD]" or "<s>" means those characters.
            tokenizer.encode_special_tokens = True
            # A pruned tokenizer splits nothing first, and has the marker among its own pieces.
            if tokenizer.pre_tokenizer or tokenizer.token_to_id("\n") is None:
                tokenizer.add_tokens([AddedToken("\n", normalized=False)])
        self._marker = tokenizer.token_to_id("\n")
        self.tokenizer = tokenizer
        self.settings = settings
        self.normaliser = Normaliser(settings["rules"])
        self._word_ids: dict[str, bytes] = {}
        self._cached = 0

    def cut(self, texts: Sequence[str]) -> Windows:
        encoded = self.encode(texts)
        tokens = np.frombuffer(b"".join(encoded), np.int32)
        sizes = np.fromiter(map(len, encoded), np.int64, len(encoded)) // tokens.itemsize
        offsets = sizes.cumsum() - sizes
        room = self.settings["window"] - 2
        if sizes.max(initial=0) <= room:
            owners = sizes.nonzero()[0]
            return Windows(tokens, offsets[owners], sizes[owners], owners)
        # Windows of one text are equally long, so that none is a scrap with no context.
        overlap = self.settings["overlap"]
        counts = np.maximum(-((overlap - sizes) // (room - overlap)), sizes > 0)
        owners = np.repeat(np.arange(len(sizes)), counts)
        ranks = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
        sizes, counts = sizes[owners], counts[owners]
        lengths = overlap - (overlap - sizes) // counts
        starts = offsets[owners] + ranks * (sizes - lengths) // np.maximum(counts - 1, 1)
        return Windows(tokens, starts, lengths, owners)

    def pad(self, windows: Windows, chosen: Integers) -> Integers:
        """The chosen windows as a matrix, between the start and end tokens."""
        lengths = windows.lengths[chosen]
        columns = np.arange(-1, lengths.max() + 1)
        gathered = windows.tokens.take(windows.starts[chosen, None] + columns, mode="clip")
        ids = np.where(columns < lengths[:, None], gathered, np.int64(self.settings["pad_id"]))
        ids[:, 0] = self.settings["start_id"]
        ids[np.arange(len(chosen)), lengths + 1] = self.settings["end_id"]
        return ids

    def encode(self, texts: Sequence[str]) -> list[bytes]:
        """Each text's int32 token ids. Most words recur, so each is tokenised only once."""
        if len(texts) > _CHUNK_TEXTS:
            starts = range(0, len(texts), _CHUNK_TEXTS)
            return [ids for at in starts for ids in self.encode(texts[at : at + _CHUNK_TEXTS])]
        return self.encode_words(list(map(self.normaliser.words, texts)))

    def encode_words(self, split: Sequence[list[str]]) -> list[bytes]:
        known = self._word_ids
        if new := list(set(chain.from_iterable(split)).difference(known)):
            ids = self._tokenise(self.normaliser.normalise_words(new))
            known.update(zip(new, ids, strict=True))
            self._cached += sum(map(len, new)) + _WORD_OVERHEAD * len(new)
        if self._cached > _CACHE_SIZE:
            # Replaced and not cleared, since other threads may be reading it.
            self._word_ids, self._cached = {}, 0
        look_up = known.__getitem__
        return [b"".join(map(look_up, words)) for words in split]

    def _tokenise(self, words: list[str]) -> list[bytes]:
        # A call costs more than a word does, so words go in together, with a marker between them.
        # The leading space tells byte-level tokenizers that a word starts here.
        lines = [f" {word}\n" if word else "\n" for word in words]
        groups = [
            "".join(lines[at : at + _GROUP_WORDS]) for at in range(0, len(lines), _GROUP_WORDS)
        ]
        encodings = self.tokenizer.encode_batch_fast(groups, add_special_tokens=False)
        ids = np.fromiter(chain.from_iterable(encoding.ids for encoding in encodings), np.int32)
        ids[ids == self._marker] = -1
        return ids.tobytes().split(b"\xff" * ids.itemsize)[:-1]


def length_batches(lengths: Integers, budget: int, padded: bool = True) -> Iterator[Integers]:
    """Indices in batches of like length, or of one length, each within `budget` tokens."""
    order = np.argsort(-lengths, kind="stable")
    start = 0
    while start < len(order):
        longest = int(lengths[order[start]])
        batch = order[start : start + max(1, budget // (longest + 2))]
        batch = batch if padded else batch[lengths[batch] == longest]
        yield batch
        start += len(batch)
