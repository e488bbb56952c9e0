"""JSON Lines, a JSON array or a chat's export, as a table with a column for every key."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any, TextIO

import pandas as pd

from tonegate.runtime.errors import TonegateError
from tonegate.tables.columns import find_text_column, names_text
from tonegate.tables.grid import chunks

Record = dict[str, Any]
# Each with its number, and its size in characters.
Records = Iterator[tuple[int, Record, int]]

# A comment may start with a bracket too, as "[deleted]" does.
JSON_START = re.compile(r'\s*(?:(?:\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*"[^"\n]*"\s*[,\]])')

_REMEDY = "Give one object a comment: each on its own line, or all in one list."


def json_chunks(file: TextIO, text_column: str | None, by_line: bool) -> Iterator[pd.DataFrame]:
    """`by_line` is for a file whose name says JSON Lines."""
    read = _reader(file, text_column, by_line)
    # Each key, with the first row in which it holds a list or an object.
    nested_at: dict[str, int | None] = {}
    for number, record, _ in read():
        for key, value in record.items():
            if not nested_at.get(key):
                nested_at[key] = number if isinstance(value, dict | list) else None
    keys = list(nested_at) or ["text"]
    rows = ((n, [record.get(key) for key in keys], size) for n, record, size in read())
    frames = chunks(rows, keys, "object")
    first = next(frames)
    if any(nested_at.values()) and nested_at[column := find_text_column(first, text_column)]:
        raise TonegateError(
            f"In row {nested_at[column]}, '{column}' holds more JSON and not a text. {_REMEDY}"
        )
    return chain([first], frames)


def _reader(file: TextIO, text_column: str | None, by_line: bool) -> Callable[[], Records]:
    lines = [line.strip() for line in islice(filter(str.strip, file), 2)]
    file.seek(0)
    # A whole value on the first line, and more below it.
    is_lines = not lines or (lines[0][0] + lines[0][-1] in ("{}", '""') and len(lines) > 1)
    if is_lines or (by_line and lines[0][0] != "[" and lines[0] != "{"):
        return lambda: _lines(file)
    try:
        records = _comments(json.load(file), text_column)
    except (json.JSONDecodeError, RecursionError) as error:
        raise TonegateError(f"It is not valid JSON ({error}). {_REMEDY}") from error
    # The document is in memory already, so its sizes need not bound a chunk.
    return lambda: ((number, _record(value), 0) for number, value in enumerate(records, 1))


def _lines(file: TextIO) -> Records:
    file.seek(0)
    for number, line in enumerate(file, 1):
        try:
            if line.strip():
                yield number, _record(json.loads(line)), len(line)
        except (json.JSONDecodeError, RecursionError) as error:
            raise TonegateError(f"Row {number} is not valid JSON ({error}). {_REMEDY}") from error


def _record(value: Any) -> Record:
    if not isinstance(value, dict):
        return {"text": value}
    # Telegram cuts a text with links or styles into parts: ["see ", {"type": "bold", "text": "it"}]
    if isinstance(parts := value.get("text"), list):
        texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
        if all(isinstance(text, str) for text in texts):
            value["text"] = "".join(map(str, texts))
    return value


def _comments(document: Any, text_column: str | None) -> list[Any]:
    """The document's comments, however deep they lie: Discord's are under "messages"."""
    found = list(_lists([document] if isinstance(document, dict) else document, text_column))
    if isinstance(document, dict) and found and found[0][2] == [document]:
        # A reply such as {"message": "OK", "data": [...]} only looks like a comment.
        found += _lists(document, text_column)
    if len(keys := dict.fromkeys(key or "the top level" for key, _, _ in found)) > 1:
        raise TonegateError(f"It has texts in several places: {', '.join(keys)}. {_REMEDY}")
    if len(found) > 1:
        # Telegram's export of a whole account has a list for each chat.
        return [{"chat": name} | _record(one) for _, name, records in found for one in records]
    return found[0][2] if found else document if isinstance(document, list) else [document]


def _lists(
    node: Any, text_column: str | None, key: str = "", parent_name: Any = None
) -> Iterator[tuple[str, Any, list[Any]]]:
    """Each list of objects that have a text, after its key and its parent's name."""
    if isinstance(node, dict):
        for inner_key, value in node.items():
            yield from _lists(value, text_column, inner_key, node.get("name"))
    elif isinstance(node, list):
        records = [item for item in node if isinstance(item, dict)]
        keys = {k for item in records for k, v in _record(item).items() if isinstance(v, str)}
        if names_text(keys, text_column):
            yield key, parent_name, node
        else:
            for item in records:
                yield from _lists(item, text_column)
