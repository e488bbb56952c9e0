"""Rows of cells, as CSV files and sheets hold them, to tables with a header."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from statistics import mode
from typing import Any

import pandas as pd

from tonegate.runtime.errors import TonegateError
from tonegate.tables.columns import names_text

Row = list[str]

HEAD_ROWS = 50
CHUNK_ROWS = 4096
CHUNK_CHARACTERS = 4_000_000


@dataclass(frozen=True)
class Dialect:
    """How a CSV file is spelt."""

    delimiter: str = ","
    decimal: str = "."
    line_end: str = "\n"


@dataclass(frozen=True)
class Layout:
    """What a file holds besides its rows, so that it can be written back as it came."""

    # The rows down to the header, as typed. Empty where the format has no header row.
    top: list[Row] = field(default_factory=list)
    dialect: Dialect | None = None
    # Of a text file: its extension inside any archive, its encoding, and whether it is no table.
    suffix: str = ""
    encoding: str | None = None
    plain_lines: bool = False
    workbook: Path | None = None
    sheet: str | None = None


def filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def find_header(head: Sequence[Row], text_column: str | None) -> int | None:
    """The header's position: the first row that is as wide as a table's, unless that is a title."""
    counts = list(map(filled, head))
    if not any(counts):
        return None
    ends = [max((at for at, c in enumerate(row, 1) if c.strip()), default=0) for row in head]
    usual_count, usual_end = (mode(filter(None, values)) for values in (counts, ends))
    wide = [at for at, end in enumerate(ends) if counts[at] > usual_count / 2 or end >= usual_end]
    # Below titles, a header is wider than they are, or follows an empty row.
    for at in wide:
        if at == wide[0] or not ends[at - 1] or ends[at] > max(ends[:at]):
            below = {cell for row in head[at + 1 :] if row != head[at] for cell in row}
            # A word that recurs, as in a column "type" that says "comment", is a value.
            names = head[at] if at == wide[0] else set(head[at]) - below
            if names_text(names, text_column):
                return at
    return wide[0]


def grid_chunks(
    rows: Iterator[Row], text_column: str | None
) -> tuple[list[Row], Iterator[pd.DataFrame]]:
    """The rows down to the header, and the table below them."""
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
    return [*head[:start], header], chunks(_fitted(body, len(header)), column_names(header))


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


def in_chunks(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return (table.iloc[at : at + CHUNK_ROWS] for at in range(0, len(table) or 1, CHUNK_ROWS))


def column_names(header: Row) -> list[str]:
    """A name for every column, and no name twice."""
    names: list[str] = []
    for position, cell in enumerate(header, 1):
        name = cell.strip() or f"column_{position}"
        while name in names:
            name += f"_{position}"
        names.append(name)
    return names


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
