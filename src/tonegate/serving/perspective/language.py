"""Tells whether a comment is clearly not in a model's language.

A refusal lets a comment past a moderator, and a few words prove little, so doubt means "allowed".
"""

from collections.abc import Callable
from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier

# The identifier cannot tell these from their larger neighbours in a short text.
_COUNTED_AS = {"wuu": "zh", "yue": "zh", "pcm": "en", "ary": "ar", "arz": "ar"}
_NO_LANGUAGE = "zxx"
# Another language must be this likely, and this many times likelier than the model's.
_LEAST_CHANCE = 0.3
_LEAST_RATIO = 50
# Fewer different words than this, in plain ASCII, may always be English.
_FEWEST_WORDS = 6


def primary(tag: str) -> str:
    """The language of a tag such as en-GB or EN_us."""
    return tag.replace("_", "-").partition("-")[0].lower()


@cache
def identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


class Guess:
    def __init__(self, text: str) -> None:
        self._text = text
        # A repeated word is no more evidence than a single one.
        words = dict.fromkeys(text.lower().split())
        self._is_short_ascii = len(words) < _FEWEST_WORDS and text.isascii()
        self._chances: dict[str, float] = {}
        self._verdicts: dict[str, bool] = {}
        for language, chance in identifier().rank(" ".join(words).encode(errors="ignore")):
            language = _COUNTED_AS.get(language, language)
            self._chances[language] = self.chance(language) + chance
        self.likeliest = max(self._chances, key=self.chance)

    def chance(self, language: str) -> float:
        return self._chances.get(language, 0.0)

    def allows(self, language: str, normalise: Callable[[str], str]) -> bool:
        """Look-alike letters make English seem Russian, so the normalised text gets a say."""
        if language not in self._verdicts:
            self._verdicts[language] = not (
                self._rules_out(language) and Guess(normalise(self._text))._rules_out(language)
            )
        return self._verdicts[language]

    def _rules_out(self, language: str) -> bool:
        if language == "en" and self._is_short_ascii:
            return False
        if self.likeliest == _NO_LANGUAGE or language not in self._chances:
            return False
        least = max(_LEAST_CHANCE, _LEAST_RATIO * self.chance(language))
        return self.chance(self.likeliest) >= least
