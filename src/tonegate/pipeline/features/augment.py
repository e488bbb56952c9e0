"""Altered copies of training texts, which teach what the data seldom shows."""

import random
import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tonegate.pipeline.settings.task import Augment

_WORD = re.compile(r"[A-Za-z]{4,}")
_LEET = str.maketrans("aeiosl", "431051")
_LONGEST_BURIED = 200
_LONGEST_PADDING = 220


def disguised_copies(texts: list[str], settings: Augment) -> tuple[list[int], list[str]]:
    """The rows chosen, and their texts with some words misspelt as evaders misspell them."""
    rows, copies = [], []
    for row, text in enumerate(texts if settings.disguise else []):
        # Seeded by the text, so that new data leaves the other copies, and their cache, alone.
        chance = random.Random(text)
        if chance.random() < settings.disguise and len(text) <= _LONGEST_BURIED:
            rows.append(row)
            copies.append(_WORD.sub(_disguiser(chance), text))
    return rows, copies


def buried_copies(
    texts: list[str], scores: NDArray[np.float32], settings: Augment
) -> tuple[list[int], list[str]]:
    """Short rows amid harmless text. Some harmless rows are buried too, or length would tell."""
    harmless = np.flatnonzero(np.nan_to_num(scores, nan=1).max(axis=1) < 0.02)
    shares = np.where((scores > 0.5).any(axis=1), settings.bury, settings.bury / 4)
    padding = [texts[row] for row in harmless if len(texts[row]) <= _LONGEST_PADDING]
    rows, copies = [], []
    for row, text in enumerate(texts if settings.bury and padding else []):
        chance = random.Random(f"bury {text}")
        if chance.random() < shares[row] and len(text) <= _LONGEST_BURIED:
            parts = chance.choices(padding, k=chance.randint(1, 5))
            parts.insert(chance.randint(0, len(parts)), text)
            rows.append(row)
            copies.append(" ".join(parts))
    return rows, copies


def _disguiser(chance: random.Random) -> Callable[[re.Match[str]], str]:
    def disguise(match: re.Match[str]) -> str:
        word = match[0]
        if chance.random() > 0.3:
            return word
        at = chance.randrange(1, len(word) - 1)
        before, letter, after = word[:at], word[at], word[at + 1 :]
        return chance.choice(
            [
                f"{before}*{after}",
                before + after,
                before + letter * chance.randint(2, 5) + after,
                before + after[0] + letter + after[1:],
                f"{before}{chance.choice(' .-')}{letter}{after}",
                " ".join(word),
                word.translate(_LEET),
            ]
        )

    return disguise
