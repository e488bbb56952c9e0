"""Reads CSV in its dialects."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import TextIO

import pandas as pd

from tonegate.runtime.errors import TonegateError
from tonegate.tables.columns import names_text
from tonegate.tables.grid import HEAD_ROWS, Dialect, Layout, Row, filled, find_header, grid_chunks

MAX_CELL_CHARACTERS = 10_000_000
DELIMITERS = ",\t;|"

_HEAD_CHARACTERS = 1 << 16
_TITLE_LINES = 8
# A table of one column is split at nothing, so its commas need no quotes.
_NO_DELIMITER = "\uffff"
# Before three digits, the mark may be one that separates thousands.
_DECIMAL = re.compile(r"[+-]?\d+(?:[.,]\d{3})*([.,])(?:\d\d?|\d{4,}) ?[%€]?")

csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))


def starts_as_table(start: str, text_column: str | None) -> bool:
    """Tells a table from plain lines where the file's name does not."""
    lines = list(filter(None, map(str.strip, start.splitlines())))[:_TITLE_LINES] or [""]
    rows = [re.split(rf"[{DELIMITERS}](?! )", line.replace('"', "")) for line in lines]
    if re.fullmatch(f'"?sep=[{DELIMITERS}]?"?', lines[0]):
        return True
    if (len(rows[0]) > 1 or text_column is not None) and names_text(rows[0], text_column):
        return True
    for line, (header, below) in zip(lines, pairwise(rows), strict=False):
        if 1 < len(header) <= len(below) and names_text(header, text_column):
            if text_column is None:
                number = list(map(str.strip, start.splitlines())).index(line) + 1
                raise TonegateError(
                    f"Line {number} looks like a header below a title. If this is a table, name "
                    "its text column. If each line is a comment, move that line to the end."
                )
            return True
    return False


def delimited_chunks(
    file: TextIO, text_column: str | None, quoted: bool
) -> tuple[Layout, Iterator[pd.DataFrame]]:
    lines = file.readlines(_HEAD_CHARACTERS)
    file.seek(0)
    # Clipped, so that a cell over the limit is met later, where its row is known.
    head = [line[:_HEAD_CHARACTERS] for line in lines]
    delimiter = _delimiter(head, text_column)
    if quoted and delimiter == "\t":
        quoted = _is_quoted(file)
    # ", " between cells, as people type it.
    spaced = delimiter in ",;" and all(
        cell.startswith(" ") for cell in _header(head, delimiter, text_column)[1:]
    )
    rows = csv.reader(
        file,
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        strict=True,
        skipinitialspace=spaced,
    )
    top, frames = grid_chunks(_checked(rows), text_column)
    dialect = Dialect(
        delimiter.replace(_NO_DELIMITER, ","),
        _decimal_mark(head, delimiter),
        "\r\n" if lines[0].endswith("\r\n") else "\n",
    )
    return Layout(top, dialect), frames


def _checked(rows: Iterator[Row]) -> Iterator[Row]:
    done = 0
    try:
        for row in rows:
            done += 1
            yield row
    except csv.Error as error:
        raise TonegateError(
            f"Row {done + 1} is not valid CSV ({error}). Close each quote, and double the quotes "
            f"inside a quoted cell. A cell holds up to {MAX_CELL_CHARACTERS:,} characters."
        ) from error


def _decimal_mark(head: list[str], delimiter: str) -> str:
    """That of the file's numbers. Spreadsheets use semicolons where the decimal mark is a comma."""
    cells = chain.from_iterable(csv.reader(head, delimiter=delimiter))
    marks = Counter(number[1] for cell in cells if (number := _DECIMAL.fullmatch(cell.strip())))
    return max(",." if delimiter == ";" else ".,", key=marks.__getitem__)


def _header(head: list[str], delimiter: str, text_column: str | None) -> Row:
    rows = list(islice(csv.reader(head, delimiter=delimiter), HEAD_ROWS))
    start = find_header(rows, text_column)
    return [] if start is None else rows[start]


def _delimiter(head: list[str], text_column: str | None) -> str:
    def merit(delimiter: str) -> tuple[bool, int, int]:
        header = _header(head, delimiter, text_column)
        return names_text(header, text_column), filled(header), len(header)

    return max(_NO_DELIMITER + DELIMITERS, key=merit)


def _is_quoted(file: TextIO) -> bool:
    """Excel quotes the cells of a TSV file; most programs let a quote be a character."""
    try:
        for _ in csv.reader(file, delimiter="\t", strict=True):
            pass
    except csv.Error:
        return False
    finally:
        file.seek(0)
    return True
