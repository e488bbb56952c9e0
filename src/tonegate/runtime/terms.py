"""Finds a policy's terms in texts, as the model's normaliser reads both."""

import re
from bisect import bisect
from collections.abc import Collection, Iterator, Sequence, Set
from itertools import accumulate, chain, repeat

# Only a policy with terms imports this module, so an MLflow model needs no such library.
from ahocorasick_rs import AhoCorasick

from .errors import TonegateError
from .normalise import Normaliser, Rules
from .policy import Policy
from .windows import Windower

# Thai, kana and Han put no spaces between words, so each character counts as a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
# Vowel signs and accents, which \w leaves out.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
# A sign that joins two words, as in "bastard-sword", counts as a space.
_JOINER = rf"(?<=\w)[-*/·~]\w|(?<=[{_UNSPACED}])\.\w"
_TOKEN = re.compile(rf"(?:[^\W{_UNSPACED}]++|[{_MARKS}])++|[{_UNSPACED}]|(?!{_JOINER})\S")
_GAP = " \n"
_CACHED_CHARACTERS = 5_000_000


class _Speller(Normaliser):
    """Notes a word's tokens as it is normalised for the model, which saves doing so twice.

    A text is spelt " token token ", so a substring with a space at each end is whole words.
    """

    def __init__(self, rules: Rules, wanted: Set[str]) -> None:
        super().__init__(rules)
        self.characters_kept = 0
        self._wanted = wanted
        self._spellings: dict[str, str] = {}

    def normalise_words(self, words: Sequence[str]) -> list[str]:
        forms = super().normalise_words(words)
        for word, tokens in zip(words, map(_tokens, forms), strict=True):
            if not (tokens and self._wanted.isdisjoint(tokens)):
                self._spellings[word] = " ".join(["", *tokens])
                self.characters_kept += len(word)
        return forms

    def has_no_wanted_token(self, words: list[str]) -> bool:
        return self._spellings.keys().isdisjoint(words)

    def spell(self, words: list[str]) -> Iterator[str]:
        """Of words that have been normalised. One with no wanted token is spelt as a gap."""
        return map(self._spellings.get, words, repeat(_GAP))


class TermMatcher:
    def __init__(self, policy: Policy, windower: Windower) -> None:
        lists = policy.block_terms, policy.allow_terms
        blocked, allowed = (_by_spelling(terms, windower.normaliser) for terms in lists)
        if both := blocked.keys() & allowed.keys():
            raise TonegateError(f"The policy both blocks and allows '{blocked[min(both)]}'.")
        self._terms = [*blocked.values(), *allowed.values()]
        self._first_allowed = len(blocked)
        self._automaton = AhoCorasick([*blocked, *allowed], store_patterns=False)
        self._wanted = frozenset(" ".join([*blocked, *allowed]).split())
        self._reader = self._new_reader(windower)

    def screening(self) -> "Screening":
        windower, speller = self._reader
        # The two caches are renewed together, since a cached word is never spelt again.
        if speller.characters_kept > _CACHED_CHARACTERS:
            windower, speller = self._reader = self._new_reader(windower)
        return Screening(self, windower, speller)

    def find(self, spelt: str) -> tuple[str, str, Collection[int]]:
        """The first blocked term, the first allowed one, and the places that allowed ones cover."""
        if not (matches := self._automaton.find_matches_as_indexes(spelt, overlapping=True)):
            return "", "", ()
        # For each place, how far an allowed term that covers it reaches.
        reach: dict[int, int] = {}
        allowed = ""
        for term, start, end in matches:
            if term >= self._first_allowed:
                allowed = allowed or self._terms[term]
                reach |= dict.fromkeys(range(start, end - 1), end)
        blocked = (self._terms[term] for term, start, end in matches if reach.get(start, 0) < end)
        return next(blocked, ""), allowed, reach

    def _new_reader(self, like: Windower) -> tuple[Windower, _Speller]:
        windower = Windower(like.tokenizer, like.settings)
        windower.normaliser = speller = _Speller(like.settings["rules"], self._wanted)
        return windower, speller


class Screening(Windower):
    """For one call: cuts texts without their allowed terms, and notes each text's terms."""

    def __init__(self, matcher: TermMatcher, windower: Windower, speller: _Speller) -> None:
        self.settings = windower.settings
        self.blocked: dict[str, str] = {}
        self.allowed: dict[str, str] = {}
        self._matcher, self._windower, self._speller = matcher, windower, speller

    def encode(self, texts: Sequence[str]) -> list[bytes]:
        split = list(map(self._speller.words, texts))
        encoded = self._windower.encode_words(split)
        for row, words in enumerate(split):
            if self._speller.has_no_wanted_token(words):
                continue
            blocked, allowed, covered = self._matcher.find(
                "".join(self._speller.spell(words)) + " "
            )
            if blocked:
                self.blocked[texts[row]] = blocked
            if allowed:
                self.allowed[texts[row]] = allowed
                [encoded[row]] = self._windower.encode_words([self._without(words, covered)])
        return encoded

    def _without(self, words: list[str], covered: Collection[int]) -> list[str]:
        """Words that hold no part of an allowed term stay as they were typed."""
        starts = [0, *accumulate(map(len, self._speller.spell(words)))]
        touched = sorted({bisect(starts, place) - 1 for place in covered})
        kept = [[word] for word in words]
        forms = self._speller.normalise_words([words[at] for at in touched])
        for at, form in zip(touched, forms, strict=True):
            kept[at], place, position = [], starts[at], 0
            for token in _TOKEN.finditer(form):
                if place in covered:
                    kept[at] += form[position : token.start()].split()
                    position = token.end()
                place += 1 + len(token[0])
            kept[at] += form[position:].split()
        return list(chain.from_iterable(kept))


def _by_spelling(terms: Sequence[str], normaliser: Normaliser) -> dict[str, str]:
    spellings = (" ".join(["", *_tokens(form), ""]) for form in normaliser.normalise_texts(terms))
    by_spelling = dict(zip(spellings, terms, strict=True))
    if " " in by_spelling:
        raise TonegateError(f"The policy's term {by_spelling[' ']!r} is blank once normalised.")
    return by_spelling


def _tokens(form: str) -> list[str]:
    if form.isascii():
        # Most words are plain, or end in one sign, and the pattern is slow.
        if form.isalnum():
            return [form]
        if form[:-1].isalnum() and form[-1] in ".,!?":
            return [form[:-1], form[-1]]
    return _TOKEN.findall(form)
