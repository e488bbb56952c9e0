"""Finds columns by name, whatever their case and spacing, and the column with the comments."""

import re
from collections.abc import Iterable
from itertools import islice

import pandas as pd

from tonegate.runtime.errors import TonegateError
from tonegate.tables.cells import cell_text

TEXT_NAMES = (
    *("text", "comment_text", "comment", "content", "message", "body", "danmaku", "review"),
    *("texts", "comments", "contents", "post", "tweet", "sentence"),
    *("弹幕", "弹幕内容", "评论", "评论内容", "内容", "文本"),
)
_TEXT_ENDINGS = ("_text", "_body", "_content", "_message", "_comment")

_SAMPLE_CELLS = 200
_SAMPLE_CHARACTERS = 200
# Danmaku are often numbers, such as 666, so a text column may be mostly those.
_LEAST_TEXT_SHARE = 0.2
# A number or a date, with any unit ("1.2K", "3 replies"); an answer; an id; a link; nested JSON.
_NOT_TEXT = re.compile(
    r"\W*\d[\d\WT]*([a-z]{1,8}|[万条])?|y|n|yes|no|true|false|是|否|-|#?n/?a|null|none"
    r'|(?a:[\w-]*\d[\w-]*)|https?://\S+|\[\]|(\[?\{|\[)".*',
    re.IGNORECASE | re.DOTALL,
)
_SENTENCE = re.compile(r"\S\s+\S+\s+\S|[\u3040-\u9fff]{5}")


class TextColumnError(TonegateError):
    """The user has to choose the text column. Each interface has its own way to ask."""

    def __init__(self, reason: str, candidates: list[str]) -> None:
        listed = f" These hold text: {_listed(candidates)}." if candidates else ""
        advice = "Name the column with --text-column (text_column in params.yaml)."
        super().__init__(f"{reason}{listed} {advice}")
        self.reason, self.candidates = reason, candidates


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


def find_text_column(table: pd.DataFrame, wanted: str | None = None) -> str:
    """`wanted`, or the one column whose name and cells both say that it holds the comments.

    `wanted` may name its sheet too, as in "March!Comment".
    """
    if wanted is not None:
        for name in (wanted, wanted.rpartition("!")[2]):
            if column := find_column(table.columns, name):
                return column
        reason = f"The required column '{wanted}' is missing. {describe_header(table.columns)}"
        raise TextColumnError(reason, text_columns(table))
    texts = text_columns(table) if len(table) else list(table.columns)
    # "text" is what Tonegate's own files call it, and those may hold nothing but "666".
    if own := find_column(texts or table.columns, "text"):
        return own
    named = [name for name in texts if fold(name) in TEXT_NAMES]
    named = named or [name for name in texts if fold(name).endswith(_TEXT_ENDINGS)]
    # Anything but a plain word is more probably the first comment of a file with no header.
    if len(table.columns) == 1 and re.fullmatch(r"[A-Za-z]\w*", table.columns[0], re.ASCII):
        named = texts
    # A "review" of "done" and "pending" is no match for a column of sentences.
    with_sentences = [name for name in texts if has_sentences(table[name])]
    if len(named) == 1 and named[0] in (with_sentences or named):
        return named[0]
    reason = "Cannot tell which column holds the text." if texts else "No column holds text."
    if not named:
        reason += f" {describe_header(table.columns)} If that is no header, add one."
    raise TextColumnError(reason, texts)


def text_columns(table: pd.DataFrame) -> list[str]:
    """Those that hold more than blanks, numbers, dates, links or yes and no. Wordiest first."""
    texts = {}
    for name in table.columns:
        sample = _sample(table[name])
        words = [cell for cell in sample if not _NOT_TEXT.fullmatch(cell)]
        if len(words) > _LEAST_TEXT_SHARE * len(sample):
            texts[name] = sum(map(len, words))
    return sorted(texts, key=lambda name: -texts[name])


def has_sentences(column: pd.Series) -> bool:
    return any(_SENTENCE.search(cell) and not _NOT_TEXT.fullmatch(cell) for cell in _sample(column))


def names_text(cells: Iterable[str], wanted: str | None) -> bool:
    """Whether these cells, taken as a header, name the text column."""
    names = [fold(wanted), fold(wanted.rpartition("!")[2])] if wanted else TEXT_NAMES
    return not set(map(fold, cells)).isdisjoint(names)


def describe_header(columns: Iterable[str]) -> str:
    return f"The header has: {_listed(columns)}."


def _listed(columns: Iterable[str]) -> str:
    return ", ".join(name[:60] for name in islice(columns, 30))


def _sample(column: pd.Series) -> list[str]:
    cells = (cell_text(cell)[:_SAMPLE_CHARACTERS].strip() for cell in column)
    return list(islice(filter(None, cells), _SAMPLE_CELLS))
