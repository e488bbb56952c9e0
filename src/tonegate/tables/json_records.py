"""JSON Lines, or one JSON array, as a table with a column for every key."""

import json
from collections.abc import Iterator
from typing import Any, TextIO

import pandas as pd

from tonegate.runtime.errors import TonegateError
from tonegate.tables.columns import find_text_column
from tonegate.tables.grid import chunks

_REMEDY = "Give one object a comment: each on its own line, or all in one array."


def json_chunks(file: TextIO, is_array: bool, text_column: str | None) -> Iterator[pd.DataFrame]:
    # Each key, with the first row in which it holds a list or an object.
    nested_at: dict[str, int | None] = {}
    for number, record, _ in _records(file, is_array):
        for key, value in record.items():
            if not nested_at.get(key):
                nested_at[key] = number if isinstance(value, dict | list) else None
    keys = list(nested_at) or ["text"]
    if any(nested_at.values()) and nested_at[column := find_text_column(keys, text_column)]:
        raise TonegateError(
            f"In row {nested_at[column]}, '{column}' holds more JSON and not a text. {_REMEDY}"
        )
    rows = (
        (number, [record.get(key) for key in keys], size)
        for number, record, size in _records(file, is_array)
    )
    return chunks(rows, keys, "object")


def _records(file: TextIO, is_array: bool) -> Iterator[tuple[int, dict[str, Any], int]]:
    """Each object with its number and size, from the start of the file."""
    file.seek(0)
    number = 1
    try:
        lines = map(json.dumps, json.load(file)) if is_array else file
        for number, line in enumerate(lines, 1):
            if line.strip():
                record = json.loads(line)
                yield number, record if isinstance(record, dict) else {"text": record}, len(line)
    except json.JSONDecodeError as error:
        raise TonegateError(f"Row {number} is not valid JSON ({error}). {_REMEDY}") from error
