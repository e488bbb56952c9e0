"""Rows of cells, as CSV files and spreadsheets hold them, to tables with a header."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import mode
from typing import Any

import pandas as pd

from tonegate.runtime.errors import TonegateError
from tonegate.tables.columns import names_text

Row = list[str]

HEAD_ROWS = 50
CHUNK_ROWS = 16_384
CHUNK_CHARACTERS = 4_000_000


def filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def find_header(head: Sequence[Row], text_column: str | None) -> int | None:
    """The header's position. Titles above it are narrower, or end with an empty row."""
    widths = list(map(filled, head))
    if not any(widths):
        return None
    for index, row in enumerate(head):
        below_titles = max(widths[:index], default=0) < widths[index] or not widths[index - 1]
        is_title = widths[index] == 1 and any(
            filled(later) > 1 and names_text(later, text_column) for later in head[index + 1 :][:3]
        )
        if below_titles and not is_title and names_text(row, text_column):
            return index
    usual = mode(filter(None, widths))
    return next(index for index, width in enumerate(widths) if width > usual / 2)


def grid_chunks(rows: Iterator[Row], text_column: str | None) -> Iterator[pd.DataFrame]:
    head = list(islice(rows, HEAD_ROWS))
    while head and not any(map(filled, head)) and (more := list(islice(rows, HEAD_ROWS))):
        head += more
    start = find_header(head, text_column)
    if start is None:
        raise TonegateError("The file is empty.")
    header = head[start]
    while not any(filled(row[len(header) - 1 : len(header)]) for row in head[start:]):
        header = header[:-1]
    body = enumerate(chain(head[start + 1 :], rows), start + 2)
    return chunks(_fitted(body, len(header)), _distinct(header))


def chunks(
    rows: Iterable[tuple[int, list[Any], int]], columns: list[str], dtype: str = "str"
) -> Iterator[pd.DataFrame]:
    """Rows, each between its number and its size in characters, as frames of a bounded size.

    There is always one frame, though it may be empty.
    """
    numbers: list[int] = []
    cells: list[list[Any]] = []
    characters = 0
    for number, row, size in rows:
        if len(cells) == CHUNK_ROWS or characters > CHUNK_CHARACTERS:
            yield pd.DataFrame(cells, pd.Index(numbers, "int64"), columns, dtype=dtype)
            numbers, cells, characters = [], [], 0
        numbers.append(number)
        cells.append(row)
        characters += size
    yield pd.DataFrame(cells, pd.Index(numbers, "int64"), columns, dtype=dtype)


def _fitted(rows: Iterable[tuple[int, Row]], width: int) -> Iterator[tuple[int, Row, int]]:
    for number, row in rows:
        # In a table of one column, a blank cell is a blank comment and not an empty row.
        if not any(map(str.strip, row)) and (width > 1 or len(row) != 1):
            continue
        if len(row) != width:
            if filled(row[width:]):
                raise TonegateError(
                    f"Row {number} has {len(row)} cells, but the header has {width}. Name every "
                    "column, and put quotes around a text that holds the separator."
                )
            row = row[:width] + [""] * (width - len(row))
        yield number, row, sum(map(len, row))


def _distinct(header: Row) -> list[str]:
    names: list[str] = []
    for position, cell in enumerate(header, 1):
        name = cell.strip() or f"column_{position}"
        while name in names:
            name += f"_{position}"
        names.append(name)
    return names
