"""Finds a policy's terms in texts, as the model's normaliser reads both."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

# Only a policy with terms imports this module, so an MLflow model needs no such library.
from ahocorasick_rs import AhoCorasick

from .errors import TonegateError
from .normalise import Normaliser
from .policy import Policy

# Thai, kana and Han put no spaces between words, so each character counts as a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
# Vowel signs and accents, which \w leaves out.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
# A sign that joins two words, as in "bastard-sword", counts as a space.
_JOINER = rf"(?<=\w)[-*/·~]\w|(?<=[{_UNSPACED}])\.\w"
_TOKEN = re.compile(rf"(?:[^\W{_UNSPACED}]|[{_MARKS}])+|(?!{_JOINER})\S")
_CACHED_WORDS = 200_000
_LONGEST_CACHED_WORD = 40


class Screened(NamedTuple):
    """The texts without their allowed terms; and by row, the first term found of each kind."""

    texts: list[str]
    blocked: dict[int, str]
    allowed: dict[int, str]


class TermMatcher:
    """Text and terms are both spelt as " token token ", so a substring is whole words."""

    def __init__(self, policy: Policy, normaliser: Normaliser) -> None:
        self._normaliser = normaliser
        self._spellings: dict[str, str] = {}
        blocked, allowed = (
            self._by_spelling(policy.block_terms),
            self._by_spelling(policy.allow_terms),
        )
        if both := blocked.keys() & allowed.keys():
            raise TonegateError(f"The policy both blocks and allows '{blocked[min(both)]}'.")
        self._terms = [*blocked.values(), *allowed.values()]
        self._first_allowed = len(blocked)
        self._automaton = AhoCorasick([*blocked, *allowed], store_patterns=False)

    def screen(self, texts: Sequence[str]) -> Screened:
        screened = Screened(list(texts), {}, {})
        split = list(map(self._normaliser.words, texts))
        for row, spelt in enumerate(self._spell(split)):
            if not (matches := self._automaton.find_matches_as_indexes(spelt, overlapping=True)):
                continue
            # For each place in `spelt`, how far an allowed term that covers it reaches.
            reach: dict[int, int] = {}
            for term, start, end in matches:
                if term >= self._first_allowed:
                    screened.allowed.setdefault(row, self._terms[term])
                    reach |= dict.fromkeys(range(start, end - 1), end)
            for term, start, end in matches:
                if term < self._first_allowed and reach.get(start, 0) < end:
                    screened.blocked[row] = self._terms[term]
                    break
            if reach:
                screened.texts[row] = self._without(split[row], reach)
        return screened

    def _by_spelling(self, terms: Sequence[str]) -> dict[str, str]:
        spellings = self._spell(list(map(self._normaliser.words, terms)))
        by_spelling = dict(zip(spellings, terms, strict=True))
        if " " in by_spelling:
            raise TonegateError(f"The policy's term {by_spelling[' ']!r} is blank once normalised.")
        return by_spelling

    def _spell(self, split: list[list[str]]) -> list[str]:
        if len(self._spellings) > _CACHED_WORDS:
            self._spellings = {}
        known = self._spellings
        new = list(set(chain.from_iterable(split)).difference(known))
        fresh = dict(zip(new, map(_spelling, self._normaliser.normalise_words(new)), strict=True))
        long = {word: fresh.pop(word) for word in new if len(word) > _LONGEST_CACHED_WORD}
        known.update(fresh)
        return [
            "".join([long.get(word) or known.get(word, "") for word in words]) + " "
            for words in split
        ]

    def _without(self, words: list[str], covered: dict[int, int]) -> str:
        """Words that hold no part of an allowed term stay as they were typed."""
        kept, place = [], 0
        for word, form in zip(words, self._normaliser.normalise_words(words), strict=True):
            pieces, position = [], 0
            for token in _TOKEN.finditer(form):
                if place in covered:
                    pieces.append(form[position : token.start()])
                    position = token.end()
                place += 1 + len(token[0])
            kept.append(" ".join([*pieces, form[position:]]) if pieces else word)
        return " ".join(kept)


def _spelling(form: str) -> str:
    if form.isascii() and form.isalnum():
        return f" {form}"
    return "".join([f" {token}" for token in _TOKEN.findall(form)])
