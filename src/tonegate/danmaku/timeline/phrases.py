"""Everything that a timeline says to people, in English and Chinese, from phrases.toml."""

import locale
import os
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Any, get_args

from tonegate.danmaku.timeline.options import Language

LANGUAGES: tuple[Language, ...] = get_args(Language)

_PHRASES = tomllib.loads((files(__package__) / "phrases.toml").read_text(encoding="utf-8"))


def system_is_chinese() -> bool:
    """By the variables that gettext reads. Windows sets none, and names a locale in English."""
    variables = map(os.environ.get, ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    name = next(filter(None, variables), None) or locale.setlocale(locale.LC_CTYPE)
    return name.lower().startswith(("zh", "chinese"))


class Phrases:
    def __init__(self, language: Language | None) -> None:
        self.language = language or "en"
        index = LANGUAGES.index(self.language)
        self.templates: dict[str, str] = {key: both[index] for key, both in _PHRASES.items()}

    def __call__(self, key: str, /, **values: object) -> str:
        return self.templates[key].format(**values)

    def note(self, note: Mapping[str, Any]) -> str:
        """A note is kept as data, such as {"note": "untimed", "count": 3}, until it is shown."""
        values = {key: self("none") if value is None else value for key, value in note.items()}
        if "time_unit" in note:
            values["time_unit"] = self(f"unit {note['time_unit']}")
        return self(f"note {note['note']}", **values)

    def platform(self, name: str) -> str:
        return self.templates.get(f"platform {name}", name)


def clock(time_s: float) -> str:
    minutes, seconds = divmod(int(time_s), 60)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{hours}:{seconds:02}"


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"
