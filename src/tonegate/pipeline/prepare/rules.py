"""The normalisation rules that new bundles are given."""

import re
import sys
import unicodedata
from functools import cache

import emoji
from emoji.unicode_codes import load_from_json

from tonegate.pipeline.prepare.chinese import simplified_characters
from tonegate.runtime.normalise import Markup, Rewrite, Rules

_LOOK_ALIKES = dict(
    zip(
        "авсԁеһніјкӏмпорԛгѕтԝхуьαβεηικνορτυχγıɡɑɪʟɴʀᴀʙᴄᴅᴇꜰɢʜᴋᴍᴏᴘꜱᴛᴜᴡʏ",
        "abcdehhijklmnopqrstwxybabenikvoptuxyigailnrabcdefghkmopstuwy",
        strict=True,
    )
)
_ALIKE = "".join(_LOOK_ALIKES)
_LEET = dict(zip("013457@$!", "oieastasi", strict=True))
_OTHER_SCRIPT = "[\u0530-\u1dff\u2c00-\U0010ffff]"

# Only known names are markup, since "<idiot>" is a word in brackets.
_INLINE_TAGS = (
    "a|abbr|b|big|code|del|em|font|i|ins|mark|s|small|span|spoiler|strike|strong|su[bp]|u"
)
_BLOCK_TAGS = "blockquote|body|br|center|div|h[1-6r]|html|img|[ou]l|li|p|pre|table|tbody|t[dhr]"
_ATTRIBUTES = (
    r"(?:\s++(?:class|color|data-[-\w]{1,30}|dir|height|href|id|lang|rel|size|src|style|target"
    r"|width)"
    r"""=(?:"[^"<>]{0,500}+"|'[^'<>]{0,500}+'|[^\s<>]{1,500}+)){0,9}+\s*+/?"""
)
_MARKUP: Markup = {
    "signs": "[<>\\[*|~`&#™_\U0001f300-\U0001faff](?:(?<!_)|_)",
    "rewrites": [
        {"pattern": rf"(?i)</?(?:{_INLINE_TAGS}){_ATTRIBUTES}>", "replace": ""},
        {"pattern": rf"(?i)</?(?:{_BLOCK_TAGS}){_ATTRIBUTES}>", "replace": " "},
        # Markdown's links, and BBCode.
        {"pattern": r"\[([^][]{0,300}+)\]\(<?https?://[^\s()]{0,500}+\)", "replace": r"\1"},
        {
            "pattern": r"(?i)\[/?(?:[bius]|code|color|quote|size|spoiler|url)"
            r"(?:=[^][\s]{1,500}+)?\]",
            "replace": "",
        },
        # Spoilers, strike-through and code; then the signs of a quotation or a heading.
        {"pattern": r"\|\||~~|`(?![stdm]\b)|>!|!<|^(?:>|&gt;|#+(?= ))++", "replace": ""},
        # Emphasis comes in pairs, around words or inside one. A lone star stands for a letter.
        {"pattern": r"(\*(?<![\w*]\*)\*{0,2}+)(?=\S)([^*\n]{1,300}+)\1(?!\*)", "replace": r"\2"},
        {"pattern": r"(\*\*?|__)([^\W_]{1,20}+)\1", "replace": r"\2"},
        {"pattern": "™", "replace": " "},
        # The names of a row of emoji would drown a short text.
        {"pattern": "([\U0001f300-\U0001faff])\\1+", "replace": r"\1"},
    ],
}

# A pattern that starts with the character that it needs, and only then looks behind, is several
# times as fast as one that starts by looking.
_REWRITES: list[Rewrite] = [
    {"pattern": r"https?://[-a-z0-9._~:/?#@$&+=%]+", "replace": " http "},
    # Only beside Latin letters: Russian and Greek words stay as they are.
    {
        "pattern": rf"[{_ALIKE}](?<![{_ALIKE}].)[{_ALIKE}]*+(?:(?=[a-z])|(?<=[a-z].))",
        "translate": _LOOK_ALIKES,
    },
    {"pattern": rf"[{_ALIKE}](?<=[a-z].)[{_ALIKE}]*", "translate": _LOOK_ALIKES},
    {
        "pattern": r"[-._*/](?<=(?<![a-z0-9])[a-z].)[a-z](?:[-._*/][a-z](?![a-z0-9]))+",
        "translate": dict.fromkeys("-._*/", ""),
    },
    {"pattern": r"__*", "replace": " "},
    # One character from another script would make the whole word unknown to the tokenizer.
    {"pattern": rf"({_OTHER_SCRIPT})(?<=[a-z].)", "replace": r" \1"},
    {"pattern": rf"({_OTHER_SCRIPT})(?=[a-z])", "replace": r"\1 "},
    {"pattern": r"11(?<=[a-z][a-z0-9]11)(?![0-9])", "replace": "ll"},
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
    # Written out, the repeats fail twice as fast as "\1{3,}".
    {"pattern": r"(.{1,8}?)\1\1\1+", "replace": r"\1\1\1"},
    # The rules above leave spare spaces, which a pruned tokenizer would read as tokens.
    {"pattern": r" (?:(?<![^\n] ) *+|(?![^ \n]))", "replace": ""},
]

# Three or more lone characters. A leading "a" before four more is taken for the article.
_SPACED_LETTERS = (
    r" (?=[!-~] [!-~] )(?![aA](?: [!-~]){4}(?![A-Za-z0-9]))"
    r"(?=(?:[0-9@$] ){0,8}[A-Za-z]\b)"
    r"(?:[A-Za-z0-9@$] ){2,}(?!(?<=[a-z] )I)[A-Za-z0-9@$](?![A-Za-z0-9'’])"
)


@cache
def normalisation_rules(language: str) -> Rules:
    characters = _invisible_characters() | _emoji_names(language) | {"İ": "i"}
    symbols = _symbols(keep=language == "zh")
    # Some boxed letters are emoji too, such as 🅾, but people spell with them.
    characters = symbols | characters | {s: own for s, own in symbols.items() if own.isalpha()}
    if language == "zh":
        characters |= simplified_characters()
    return {
        "markup": _MARKUP,
        "spaced_letters": _SPACED_LETTERS,
        "characters": characters,
        "rewrites": _REWRITES,
    }


def _symbols(keep: bool) -> dict[str, str]:
    """Decoration, such as ♡ or a flag. In Chinese comments it draws faces, so there it stays."""
    symbols = {}
    for symbol in map(chr, range(0xA1, 0x20000)):
        if unicodedata.category(symbol) in ("So", "Sm", "Sk", "Me"):
            boxed = re.search(r"LATIN CAPITAL LETTER (\w)$", unicodedata.name(symbol))
            symbols[symbol] = boxed[1] if boxed else f" {symbol} " if keep else " "
    return symbols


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
