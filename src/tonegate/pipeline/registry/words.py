"""Words, and which of them a batch of new training rows ties to a label."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# Chinese and Japanese have no spaces, so there a character stands for a word.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_\u3040-\u30ff\u3400-\u9fff]+")
_SAMPLE_ROWS = 5000
_FEWEST_ROWS = 5
_UNLIKELY_ERRORS = 4
_WORDS_A_SIDE = 3


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def holds(texts: Iterable[str], word: str) -> NDArray[np.bool_]:
    return np.array([word in text.lower() and word in words(text) for text in texts], bool)


def taught_words(new: pd.DataFrame, reference: pd.DataFrame, label: str) -> list[str]:
    """Words that are far commoner in new rows than in reference rows with the same label.

    For example, "wikipedia" if it is in all new toxic rows, and in 5% of toxic reference rows.
    """
    found = []
    for is_positive in (True, False):
        (counts, rows), (usual, usual_rows) = (
            _count(own.loc[own[f"label_{label}"].round() == is_positive, "text"])
            for own in (new, reference)
        )
        # The two-proportion z statistic.
        surprise = {}
        for word, count in counts.items():
            pooled = (count + usual[word]) / (rows + usual_rows + 1)
            if count >= _FEWEST_ROWS and usual_rows:
                noise = (pooled * (1 - pooled) * (1 / rows + 1 / usual_rows)) ** 0.5
                surprise[word] = (count / rows - usual[word] / usual_rows) / noise
        ranked = sorted(surprise, key=lambda word: (-surprise[word], word))
        found += [word for word in ranked[:_WORDS_A_SIDE] if surprise[word] > _UNLIKELY_ERRORS]
    return list(dict.fromkeys(found))


def _count(texts: "pd.Series[str]") -> tuple[Counter[str], int]:
    """How many of the texts hold each word, and of how many."""
    sample: Iterable[str] = texts.sample(rows := min(len(texts), _SAMPLE_ROWS), random_state=0)
    return Counter(word for text in sample for word in set(words(text))), rows
