"""A video's distinctive words: those that its viewers use far more than viewers elsewhere."""

import math
import re
from collections import Counter, defaultdict
from functools import cache
from importlib.resources import files
from typing import Any

import pandas as pd
import rjieba

_EMOJI_NAME = re.compile(r"\[[^][]*]")
_MIN_PEOPLE = 3
_MIN_GAIN = 4


def words_of(normalised: str) -> set[str]:
    """Words of two characters or more. Numbers and laughter such as 哈哈哈 are none."""
    words = rjieba.cut(_EMOJI_NAME.sub(" ", normalised))
    return {word for word in words if word.isalpha() and len(word) > 1 and word[:3] != word[0] * 3}


def distinctive_words(scored: pd.DataFrame, limit: int) -> list[dict[str, Any]]:
    """Ranked by the log-likelihood of their use here against their usual use."""
    # One voice a person and text, so that a flood adds nothing.
    said = scored.drop_duplicates(["person", "group"])
    texts: Counter[str] = Counter()
    people = defaultdict(set)
    speakers = defaultdict(list)
    for text, person in zip(said["normalised"].tolist(), said["person"].tolist(), strict=True):
        speakers[text].append(person)
    for text, own in speakers.items():
        for word in words_of(text):
            texts[word] += 1
            people[word].update(own)
    usual = _usual_shares()
    rarest = min(usual.values())
    keyness = {}
    for word, own_people in people.items():
        # Halfway between texts and people, or one chanted line would fill the list.
        uses = math.sqrt(texts[word] * len(own_people))
        gain = uses / (usual.get(word, rarest) * len(speakers))
        if len(own_people) >= _MIN_PEOPLE and gain >= _MIN_GAIN:
            keyness[word] = uses * (math.log(gain) - 1)
    best = sorted(keyness, key=lambda word: (-keyness[word], word))[:limit]
    return [{"word": word, "people": len(people[word])} for word in best]


@cache
def _usual_shares() -> dict[str, float]:
    """The share of danmaku at large that hold each common word. scripts/common_words.py counts."""
    lines = (files(__package__) / "common_words.tsv").read_text(encoding="utf-8").splitlines()
    return {word: int(count) / 1e6 for word, count in map(str.split, lines)}
