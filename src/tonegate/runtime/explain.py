"""Finds the words that cause a score, by deleting them and scoring again."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Scorer = Callable[[list[str]], NDArray[np.float32]]

# A CJK character, or a word without the punctuation around it, or a lone symbol such as an emoji.
_CJK = "\u3040-\u30ff\u3400-\u9fff"
_UNIT = re.compile(rf"[{_CJK}]|[^\s{_CJK}.,;:!?\"'()]+(?:[.!'][^\s{_CJK}.,;:!?\"'()]+)*")
_LONGEST_UNIT = 40
_PASSAGE_UNITS = 48
_PASSAGE_OVERLAP = 8
_MOST_PASSAGES = 8
_MOST_ROUNDS = 6
_SUSPECTS = 10
_EQUAL_CAUSE = 0.8
_SMALLEST_WEIGHT = 0.01


@dataclass(frozen=True)
class Span:
    """`text` is the original's `[start:end]`; `weight` is how far deleting it lowered the score."""

    start: int
    end: int
    text: str
    label: str
    weight: float


def find_spans(text: str, bound: str, label: str, threshold: float, score: Scorer) -> list[Span]:
    """`bound` is `text` with spaced-out letters joined, so that they count as one word."""
    units = [
        (start, min(start + _LONGEST_UNIT, match.end()))
        for match in _UNIT.finditer(bound)
        for start in range(*match.span(), _LONGEST_UNIT)
    ]
    step = _PASSAGE_UNITS - _PASSAGE_OVERLAP
    firsts = range(0, max(len(units) - _PASSAGE_OVERLAP, bool(units)), step)
    passages = [units[first : first + _PASSAGE_UNITS] for first in firsts]
    strengths = score([_without(bound, passage, []) for passage in passages])
    weights: dict[tuple[int, int], float] = {}
    for rank, index in enumerate(np.argsort(-strengths)[:_MOST_PASSAGES]):
        if rank == 0 or strengths[index] >= threshold:
            weights |= _causes(bound, passages[index], float(strengths[index]), threshold, score)
    spans: list[Span] = []
    for (start, end), weight in sorted(weights.items()):
        if spans and not text[spans[-1].end : start].strip():
            previous = spans.pop()
            start, weight = previous.start, min(1.0, previous.weight + weight)
        spans.append(Span(start, end, text[start:end], label, round(weight, 4)))
    return spans


def _causes(
    text: str, passage: list[tuple[int, int]], current: float, threshold: float, score: Scorer
) -> dict[tuple[int, int], float]:
    """Delete the weightiest word until the rest would pass, so a repeated word hides nothing."""
    weights: dict[tuple[int, int], float] = {}
    # Deleting "you" can disarm an insult too, so a word's score on its own also counts.
    alone = np.nan_to_num(score([text[start:end] for start, end in passage]))
    own_scores = dict(zip(passage, alone, strict=True))
    left = passage
    for _ in range(min(_MOST_ROUNDS, len(passage))):
        remaining = np.nan_to_num(score([_without(text, passage, [*weights, u]) for u in left]))
        lowers = remaining < current
        alone = np.array([own_scores[unit] for unit in left])
        best = int((remaining - lowers * alone).argmin())
        drop = current - float(remaining[best])
        if current < threshold and drop < _SMALLEST_WEIGHT:
            break
        weights[left[best]] = max(drop, 0.0)
        if remaining[best] < threshold:
            # An insult such as "you parasite" needs both words, and either one disarms it.
            for unit, own_drop in zip(left, (current - remaining).tolist(), strict=True):
                if own_drop >= _EQUAL_CAUSE * drop:
                    weights[unit] = own_drop
            break
        current -= drop
        # Each word tried costs a pass over the passage, so later rounds try only the likely ones.
        ranked = np.argsort(remaining - alone, kind="stable")
        left = [left[index] for index in ranked if index != best][:_SUSPECTS]
    return weights


def _without(text: str, passage: list[tuple[int, int]], deleted: list[tuple[int, int]]) -> str:
    kept, position = [], passage[0][0]
    for start, end in sorted(deleted):
        kept.append(text[position:start])
        position = end
    return "".join(kept) + text[position : passage[-1][1]]
