"""Applies normalisation rules. The rules are data in each bundle, so a bundle keeps its own."""

import hashlib
import html
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

# Binds spaced-out letters into one word without moving any offset.
WORD_JOINER = "\u2060"
# Unicode normalisation sorts a run of combining marks in quadratic time, so it gets short pieces.
_PIECE = 256


class Rewrite(TypedDict):
    """Within a word, each match becomes `replace`, or has its characters mapped by `translate`."""

    pattern: str
    replace: NotRequired[str]
    translate: NotRequired[dict[str, str]]


class Markup(TypedDict):
    """`rewrites` run on a whole text, if `signs` matches in it. HTML's entities are read last."""

    signs: str
    rewrites: list[Rewrite]


class Rules(TypedDict):
    spaced_letters: str
    characters: dict[str, str]
    rewrites: list[Rewrite]
    markup: NotRequired[Markup]


class Normaliser:
    def __init__(self, rules: Rules) -> None:
        self._spaced_letters = re.compile(rules["spaced_letters"])
        self._characters = str.maketrans(rules["characters"])
        self._rewrites = [_compile(rewrite) for rewrite in rules["rewrites"]]
        markup = rules.get("markup")
        self._has_markup = re.compile(markup["signs"]).search if markup else None
        self._markup = [_compile(rewrite) for rewrite in markup["rewrites"]] if markup else []

    def __call__(self, text: str) -> str:
        return self.normalise_texts([text])[0]

    def normalise_texts(self, texts: Sequence[str]) -> list[str]:
        split = list(map(self.words, texts))
        distinct = list(set(chain.from_iterable(split)))
        forms = dict(zip(distinct, self.normalise_words(distinct), strict=True))
        return [" ".join(" ".join(map(forms.__getitem__, words)).split()) for words in split]

    def text_ids(self, texts: Sequence[str]) -> NDArray[np.uint64]:
        """The one rule for "the same comment": two texts that a model reads alike share an id."""
        return hash_texts(self.normalise_texts(texts))

    def bind_spaced_letters(self, text: str) -> str:
        """A text of the same length in which "s p a c e d" letters hold no whitespace."""
        return self._spaced_letters.sub(_bind, f" {text}")[1:]

    def words(self, text: str) -> list[str]:
        if self._has_markup and self._has_markup(text):
            for rewrite in self._markup:
                text = rewrite(text)
            text = html.unescape(text)
        return self.bind_spaced_letters(text).split()

    def normalise_words(self, words: Sequence[str]) -> list[str]:
        """One result a word, whatever its neighbours, so results can be cached."""
        if not words:
            return []
        lines = "\n".join([word if word.isascii() else self._fold(word) for word in words]).lower()
        for rewrite in self._rewrites:
            lines = rewrite(lines)
        return lines.split("\n")

    def _fold(self, word: str) -> str:
        # Lone surrogates arrive through JSON, and the tokenizer refuses them.
        word = word.encode(errors="ignore").decode()
        if len(word) > _PIECE:
            return "".join(self._fold(word[at : at + _PIECE]) for at in range(0, len(word), _PIECE))
        return unicodedata.normalize("NFKC", word).translate(self._characters)


def hash_texts(texts: Iterable[str]) -> NDArray[np.uint64]:
    encoded = (text.encode(errors="replace") for text in texts)
    digests = b"".join(hashlib.blake2b(text, digest_size=8).digest() for text in encoded)
    return np.frombuffer(digests, "<u8").copy()


def _bind(match: re.Match[str]) -> str:
    return " " + match[0][1:].replace(" ", WORD_JOINER)


def _compile(rewrite: Rewrite) -> Callable[[str], str]:
    substitute = re.compile(rewrite["pattern"], re.MULTILINE).sub
    if "replace" in rewrite:
        return partial(substitute, rewrite["replace"])
    table = str.maketrans(rewrite["translate"])
    return partial(substitute, lambda match: match[0].translate(table))
