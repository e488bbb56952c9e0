"""Altered copies of training texts, which teach what the data seldom shows."""

import random
import re
from bisect import bisect
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from tonegate.pipeline.settings.task import Augment
from tonegate.runtime.normalise import hash_texts

_WORD = re.compile(r"[A-Za-z]{4,}")
_LEET = str.maketrans("aeiosl", "431051")
_DECORATIONS = "😂🤣😊😍😘😁😅😉😎😭🙂🙃🥰🤔🙄👍👏🙏💯🔥✨🎉❤💕🌹🌸⭐👀💀😡"
_LONGEST_ALTERED = 200
_HARMLESS = 0.1


def altered_copies(
    texts: list[str], values: NDArray[np.float32], settings: Augment
) -> tuple[list[int], list[str]]:
    """The rows chosen, and their copies. `values` is (texts, labels), with NaN where unknown.

    Each choice is seeded by its text, so new rows leave other copies, and their cache, alone.
    """
    strongest = np.nan_to_num(values).max(axis=1)
    is_harmless = (strongest < _HARMLESS) & ~np.isnan(values[:, 0])
    short = [row for row, text in enumerate(texts) if len(text) <= _LONGEST_ALTERED]
    bury = _burier([texts[row] for row in short if is_harmless[row]] if settings.bury else [])
    # Some harmless rows are buried too, or length would tell.
    buried = np.where(strongest > 0.5, settings.bury, settings.bury / 4) * is_harmless[short].any()
    rows, copies = [], []
    for name, alter, shares in (
        ("disguise", _disguise, np.full(len(texts), settings.disguise)),
        ("decorate", _decorate, np.full(len(texts), settings.decorate)),
        ("bury", bury, buried),
    ):
        for row in short if shares.any() else []:
            chance = random.Random(f"{name} {texts[row]}")
            if chance.random() < shares[row] and (copy := alter(texts[row], chance)) != texts[row]:
                rows.append(row)
                copies.append(copy)
    return rows, copies


def _burier(harmless: list[str]) -> Callable[[str, random.Random], str]:
    """Puts a text amid harmless ones. Those lie on a ring by their hash, and a draw takes the
    nearest, so a new one changes only the draws that fall beside it.
    """
    ring = sorted(zip(hash_texts(harmless).tolist(), harmless, strict=True))

    def bury(text: str, chance: random.Random) -> str:
        draws = [chance.getrandbits(64) for _ in range(chance.randint(1, 5))]
        parts = [ring[bisect(ring, (draw, "")) % len(ring)][1] for draw in draws]
        parts.insert(chance.randint(0, len(parts)), text)
        return " ".join(parts)

    return bury


def _decorate(text: str, chance: random.Random) -> str:
    """With emoji that change nothing about what the words say."""
    emoji = "".join(chance.choices(_DECORATIONS, k=chance.randint(1, 3)))
    return chance.choice([f"{emoji} {text}", f"{text} {emoji}", text + emoji])


def _disguise(text: str, chance: random.Random) -> str:
    """With some words misspelt as evaders misspell them."""
    return _WORD.sub(_disguiser(chance), text)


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
