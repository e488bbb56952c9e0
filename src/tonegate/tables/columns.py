"""Finds columns by name, whatever their case and spacing."""

import re
from collections.abc import Iterable, Sequence

from tonegate.runtime.errors import TonegateError

# In order of preference.
TEXT_NAMES = (
    *("text", "comment_text", "comment", "content", "message", "body", "danmaku", "review"),
    *("texts", "comments", "tweet", "sentence"),
    *("弹幕", "弹幕内容", "评论", "评论内容", "内容", "文本"),
)


def fold(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def find_column(columns: Iterable[str], wanted: str) -> str | None:
    matches = [column for column in columns if fold(column) == fold(wanted)]
    return wanted if wanted in matches else next(iter(matches), None)


def require_column(columns: Iterable[str], wanted: str) -> str:
    names = list(columns)
    if (column := find_column(names, wanted)) is None:
        raise TonegateError(f"The required column '{wanted}' is missing. {describe_header(names)}")
    return column


def find_text_column(columns: Iterable[str], wanted: str | None = None) -> str:
    names = list(columns)
    if wanted is not None:
        return require_column(names, wanted)
    for name in TEXT_NAMES:
        if column := find_column(names, name):
            return column
    likely = [name for name in names if fold(name).rpartition("_")[2] in TEXT_NAMES]
    likely = likely or names
    # Anything but a plain word is more probably the first comment of a file with no header.
    if len(likely) == 1 and re.fullmatch(r"[A-Za-z]\w*( text)?", likely[0], re.ASCII | re.I):
        return likely[0]
    raise TonegateError(
        f"Cannot tell which column holds the text. {describe_header(names)} Name it with "
        "--text-column (text_column in params.yaml), or add a header row if there is none."
    )


def names_text(cells: Sequence[str], wanted: str | None) -> bool:
    """Whether these cells, taken as a header, name the text column."""
    return not set(map(fold, cells)).isdisjoint([fold(wanted)] if wanted else TEXT_NAMES)


def describe_header(columns: Iterable[str]) -> str:
    return f"The header has: {', '.join(name[:40] for name in list(columns)[:30])}."
