"""The near-duplicate key. It decides a row's side of the split, so it must never change.

It shares no rule with the normaliser, which is free to. Version 1 dropped combining marks, which
are the vowels of Hindi and Thai. A text without marks has the same key in both versions.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from tonegate.pipeline.prepare.chinese import simplified_characters
from tonegate.runtime.normalise import hash_texts

KEY_VERSION = 2

_KEY_LENGTH = 160
_LONG_TEXT = 30
_SYMBOLS = re.compile(r"[\W_]+")
_DIGITS = re.compile(r"\d+")
# "\1\1*" fails twice as fast as "\1+", and at most positions it fails.
_RUNS = re.compile(r"(.)\1\1*")
_REPEATS = re.compile(r"(.{2,24}?)\1\1*")


def near_duplicate_form(text: str) -> str:
    """What is left without case, width, symbols, repeats and, in long texts, numbers and tail."""
    text, symbols = text[: 20 * _KEY_LENGTH], _SYMBOLS
    folded = unicodedata.normalize("NFKC", text).casefold()
    if not text.isascii():
        folded = folded.translate(_simplified())
        # Folding can make marks too, which must not move a text that had none.
        if not _marks().isdisjoint(text):
            symbols = _symbols_but_marks()
    # A text of emoji or punctuation alone keeps them: such texts are not one group.
    form = _said_once(_RUNS, symbols.sub("", folded) or "".join(folded.split()))
    if len(form) > _LONG_TEXT:
        form = _DIGITS.sub("", form) or form
    return _said_once(_REPEATS, form[: 2 * _KEY_LENGTH])[:_KEY_LENGTH]


def near_duplicate_keys(texts: Iterable[str]) -> NDArray[np.uint64]:
    return hash_texts(map(near_duplicate_form, texts))


def _said_once(repeat: re.Pattern[str], text: str) -> str:
    """Each match becomes its group. `sub` would expand a template for every match."""
    return "".join(repeat.split(text))


@cache
def _marks() -> frozenset[str]:
    """Marks on letters. Variation selectors and keycaps only change how a symbol looks."""
    codes = [*range(0x300, 0x20D0), *range(0x2100, 0xFE00), *range(0x10000, 0x20000)]
    return frozenset(c for c in map(chr, codes) if unicodedata.category(c) in ("Mn", "Mc"))


@cache
def _symbols_but_marks() -> re.Pattern[str]:
    return re.compile(rf"(?:[^\w{''.join(sorted(_marks()))}]|_)+")


@cache
def _simplified() -> dict[int, str]:
    return str.maketrans(simplified_characters())
