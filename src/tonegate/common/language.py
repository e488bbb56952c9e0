"""Tells whether a comment is clearly in a language that a model has not earned.

A few words prove little, so doubt counts for the model.
"""

import re
import threading
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING

from tonegate.runtime.bundle import Manifest
from tonegate.runtime.classifier import Classifier

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

# The identifier cannot tell these from their larger neighbours in a short text.
_COUNTED_AS = {"wuu": "zh", "yue": "zh", "pcm": "en", "ary": "ar", "arz": "ar"}
_NO_LANGUAGE = "zxx"
_CHARACTERS_READ = 200
_LEAST_CHANCE = 0.3
_LEAST_RARE_CHANCE = 0.7
# Another language must be this many times likelier than any of the model's.
_LEAST_RATIO = 50
# Fewer different words than this, in plain ASCII, may be any language's slang.
_FEWEST_WORDS = 3
# The identifier takes as long as a quick model does. Most comments never reach it, since one of
# these words, or a script, shows that they are at least partly in a language of the model's.
_OWN_WORDS = {
    "ar": "هذا هذه الذي التي إلى الى على كان أنت انت يا",
    "de": "und nicht ist ich das ein eine sich auch mit auf sind wird für bist",
    "en": "the and you your that this with have are not what it it's i'm don't was they she but "
    "just about would from like can there thanks please why how who his get will",
    "es": "los las pero muy eres hay ella cuando usted qué más también tiene eso",
    "fr": "les est une pas vous c'est qui dans pour avec sont sur j'ai ils",
    "hi": "है हैं नहीं और में मैं यह",
    "it": "che è sono della questo anche perché gli più nel alla",
    "nl": "het een niet ik zijn voor maar jij ook",
    "pl": "się jest że są już jesteś tylko być mnie",
    "pt": "não você uma é muito são isso ele ela com",
    "ru": "что это ты как все она они был если только меня вы",
    "tr": "bir için çok değil ama gibi daha olan kadar",
    "uk": "що це ти як але вони був якщо він",
}
_KANA, _HAN, _HANGUL = "\u3041-\u30fa", "\u4e00-\u9fff", "\uac00-\ud7a3"
_OWN_SCRIPTS = {"ja": f"[{_KANA}]", "ko": f"[{_HANGUL}]", "zh": f"^(?!.*[{_KANA}]{{2}}).*[{_HAN}]"}

_loading = threading.Lock()


def primary(tag: str) -> str:
    """The language of a tag such as en-GB or EN_us."""
    return tag.replace("_", "-").partition("-")[0].lower()


def earned_languages(manifest: Manifest) -> tuple[str, ...]:
    return tuple(map(primary, getattr(manifest, "languages", None) or [manifest.language]))


def unsupported_languages(classifier: Classifier, texts: Iterable[str | None]) -> list[str]:
    """For each text its language, such as "ru", if the model clearly lacks it; or else ""."""
    earned = earned_languages(classifier.manifest)
    is_own = _quick_test(earned)
    found = []
    for text in texts:
        start = (text or "")[:_CHARACTERS_READ].lower()
        other = "" if is_own(start) else _other_than(earned, start)
        # Look-alike letters make English seem Russian, so the normalised text gets a say.
        if other and not start.isascii():
            plain = classifier.windower.normaliser(start)
            if plain != start and (is_own(plain) or not _other_than(earned, plain)):
                other = ""
        found.append(other)
    return found


def detect(text: str) -> str:
    """The text's language, or "" where that is in doubt."""
    chances = _chances(text[:_CHARACTERS_READ].lower())
    if not chances:
        return ""
    likeliest, (best, second) = next(iter(chances)), sorted(chances.values(), reverse=True)[:2]
    # Slang and mixed text often resemble some small language.
    is_common = likeliest in _OWN_WORDS or likeliest in _OWN_SCRIPTS
    least = max(_LEAST_CHANCE, 2 * second) if is_common else _LEAST_RARE_CHANCE
    return likeliest if best >= least else ""


def identifier() -> "LanguageIdentifier":
    with _loading:
        return _load_identifier()


@cache
def _load_identifier() -> "LanguageIdentifier":
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


@cache
def _quick_test(languages: tuple[str, ...]) -> Callable[[str], bool]:
    own = frozenset(word for name in languages for word in _OWN_WORDS.get(name, "").split())
    scripts = "|".join(_OWN_SCRIPTS[name] for name in languages if name in _OWN_SCRIPTS)
    in_script = re.compile(scripts or "(?!)", re.DOTALL).search

    def is_own(text: str) -> bool:
        words = text.split()
        if not own.isdisjoint(words):
            return True
        return len(set(words)) < _FEWEST_WORDS if text.isascii() else bool(in_script(text))

    return is_own


def _other_than(languages: tuple[str, ...], text: str) -> str:
    chances = _chances(text)
    # A language that the identifier does not know cannot be ruled out.
    own = max(chances.get(language, 1) for language in languages)
    likeliest = next(iter(chances), "")
    return likeliest if chances.get(likeliest, 0) >= max(_LEAST_CHANCE, _LEAST_RATIO * own) else ""


def _chances(text: str) -> dict[str, float]:
    """Likeliest first. Empty for a text in no language."""
    # A repeated word is no more evidence than a single one.
    ranked = identifier().rank(" ".join(dict.fromkeys(text.split())))
    chances = dict(ranked)
    for variety, language in _COUNTED_AS.items():
        chances[language] += chances.pop(variety)
    likeliest = _COUNTED_AS.get(ranked[0][0], ranked[0][0])
    return {} if likeliest == _NO_LANGUAGE else {likeliest: chances[likeliest]} | chances
