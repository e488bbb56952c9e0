"""A video's distinctive words: those that its viewers use far more than viewers elsewhere."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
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
    words = {text: list(words_of(text)) for text in said["normalised"].unique()}
    uses = said[["normalised", "person"]].assign(word=said["normalised"].map(words)).explode("word")
    found = uses.groupby("word").agg(texts=("normalised", "nunique"), people=("person", "nunique"))
    # Halfway between texts and people, or one chanted line would fill the list.
    weight = np.sqrt(found["texts"] * found["people"])
    usual = _usual_shares()
    gain = weight / (usual.reindex(found.index, fill_value=usual.min()) * len(words))
    keyness = (weight * (np.log(gain) - 1))[(found["people"] >= _MIN_PEOPLE) & (gain >= _MIN_GAIN)]
    best = keyness.sort_values(ascending=False, kind="stable").index[:limit]
    return [{"word": word, "people": int(found.loc[word, "people"])} for word in best]


@cache
def _usual_shares() -> "pd.Series[float]":
    """The share of danmaku at large that hold each common word. scripts/common_words.py counts."""
    lines = (files(__package__) / "common_words.tsv").read_text(encoding="utf-8").splitlines()
    return pd.Series({word: int(count) / 1e6 for word, count in map(str.split, lines)})
