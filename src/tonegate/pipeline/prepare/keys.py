"""The near-duplicate key. It decides a row's side of the split, so it must never change.

It shares no code with the normaliser, which is free to.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from tonegate.pipeline.prepare.chinese import simplified_characters

KEY_VERSION = 1

_KEY_LENGTH = 160
_LONG_TEXT = 30
_SYMBOLS = re.compile(r"[\W_]+")
_DIGITS = re.compile(r"\d+")
# "\1\1*" fails twice as fast as "\1+", and at most positions it fails.
_RUNS = re.compile(r"(.)\1\1*")
_REPEATS = re.compile(r"(.{2,24}?)\1\1*")


def near_duplicate_form(text: str) -> str:
    """What is left without case, width, symbols, repeats and, in long texts, numbers and tail."""
    folded = unicodedata.normalize("NFKC", text[: 20 * _KEY_LENGTH]).casefold()
    if not folded.isascii():
        folded = folded.translate(_simplified())
    # A text of emoji or punctuation alone keeps them: such texts are not one group.
    form = _said_once(_RUNS, _SYMBOLS.sub("", folded) or "".join(folded.split()))
    if len(form) > _LONG_TEXT:
        form = _DIGITS.sub("", form) or form
    return _said_once(_REPEATS, form[: 2 * _KEY_LENGTH])[:_KEY_LENGTH]


def near_duplicate_keys(texts: Iterable[str]) -> NDArray[np.uint64]:
    return hash_texts(map(near_duplicate_form, texts))


def hash_texts(texts: Iterable[str]) -> NDArray[np.uint64]:
    encoded = (text.encode(errors="replace") for text in texts)
    digests = b"".join(hashlib.blake2b(text, digest_size=8).digest() for text in encoded)
    return np.frombuffer(digests, "<u8").copy()


def _said_once(repeat: re.Pattern[str], text: str) -> str:
    """Each match becomes its group. `sub` would expand a template for every match."""
    return "".join(repeat.split(text))


@cache
def _simplified() -> dict[int, str]:
    return str.maketrans(simplified_characters())
