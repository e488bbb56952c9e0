"""The normalisation rules that new bundles are given."""

import re
import sys
import unicodedata
from functools import cache

import emoji
from emoji.unicode_codes import load_from_json

from tonegate.pipeline.prepare.chinese import simplified_characters
from tonegate.runtime.normalise import Rewrite, Rules

_LOOK_ALIKES = dict(
    zip(
        "авсԁеһніјкӏмпорԛгѕтԝхуьαβεηικνορτυχγıɡɑɪʟɴʀᴀʙᴄᴅᴇꜰɢʜᴋᴍᴏᴘꜱᴛᴜᴡʏ",
        "abcdehhijklmnopqrstwxybabenikvoptuxyigailnrabcdefghkmopstuwy",
        strict=True,
    )
)
_ALIKE = "".join(_LOOK_ALIKES)
_LEET = dict(zip("013457@$!", "oieastasi", strict=True))

_REWRITES: list[Rewrite] = [
    {"pattern": r"https?://[-a-z0-9._~:/?#@$&+=%]+", "replace": " http "},
    # Only beside Latin letters: Russian and Greek words stay as they are.
    {
        "pattern": rf"(?<![{_ALIKE}])[{_ALIKE}]++(?:(?=[a-z])|(?<=[a-z].))",
        "translate": _LOOK_ALIKES,
    },
    {"pattern": rf"(?<=[a-z])[{_ALIKE}]+", "translate": _LOOK_ALIKES},
    {
        "pattern": r"(?<![a-z0-9])[a-z](?:[-._*/][a-z](?![a-z0-9])){2,}",
        "translate": dict.fromkeys("-._*/", ""),
    },
    {"pattern": r"_+", "replace": " "},
    {"pattern": r"(?<=[a-z][a-z0-9])11(?![0-9])", "replace": "ll"},
    # Between two words "!" is punctuation, and before a name "@" is a mention.
    {"pattern": r"!(?<=[a-z]{3}!)(?=[a-z]{2})", "replace": "! "},
    {"pattern": r"@(?<![a-z]@)(?!ss|rs)(?=[a-z])", "replace": "@ "},
    # Digits and signs as letters, in words with two real letters. "10th" and "450px" are numbers.
    {
        "pattern": r"(?<![a-z0-9@$])(?=[a-z]*+[013457@$!])(?!\d\d+[a-z]{2}\b|1st|3rd|[457]th)"
        r"(?=(?:[0-9@$!]{0,8}+[a-z]){2}|[a-z]?[@$]{2}|@ss)"
        r"(?:[a-z013457@$]|!(?=[a-z])){1,40}+(?![0-9])",
        "translate": _LEET,
    },
    {"pattern": r"([ls])\1\1+", "replace": r"\1\1"},
    # "hhh" and "www" are laughter, so they keep three letters like any other repeat.
    {"pattern": r"([a-gi-vx-z])\1\1+", "replace": r"\1"},
    {"pattern": r"(.{1,8}?)\1{3,}", "replace": r"\1\1\1"},
]

# Three or more lone characters. A leading "a" before four more is taken for the article.
_SPACED_LETTERS = (
    r" (?=[!-~] [!-~] )(?![aA](?: [!-~]){4}(?![A-Za-z0-9]))"
    r"(?=(?:[0-9@$] ){0,8}[A-Za-z]\b)"
    r"(?:[A-Za-z0-9@$] ){2,}(?!(?<=[a-z] )I)[A-Za-z0-9@$](?![A-Za-z0-9'’])"
)


@cache
def normalisation_rules(language: str) -> Rules:
    characters = _invisible_characters() | _emoji_names(language)
    if language == "zh":
        characters |= simplified_characters()
    return {"spaced_letters": _SPACED_LETTERS, "characters": characters, "rewrites": _REWRITES}


def _invisible_characters() -> dict[str, str]:
    formats = (
        chr(code) for code in range(sys.maxunicode + 1) if unicodedata.category(chr(code)) == "Cf"
    )
    overlays = map(chr, [*range(0x0300, 0x0370), *range(0xFE00, 0xFE10), 0x1160])
    skin_tones = map(chr, range(0x1F3FB, 0x1F400))
    return dict.fromkeys([*formats, *overlays, *skin_tones], "")


def _emoji_names(language: str) -> dict[str, str]:
    """Encoders know few emoji, but know the words in their names."""
    language = language if language in emoji.LANGUAGES else "en"
    load_from_json(language)
    # In Chinese a name takes the form of the platforms' own emote tags, such as [笑哭].
    form = "[{}]" if language == "zh" else " {} "
    return {
        symbol: form.format(re.sub("[:_]+", " ", names.get(language, names["en"])).strip())
        for symbol, names in emoji.EMOJI_DATA.items()
        if len(symbol) == 1 and not "\U0001f3fb" <= symbol <= "\U0001f3ff"
    }
