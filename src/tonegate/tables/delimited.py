"""Text files: their encoding, and CSV in its dialects."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

import chardet

from tonegate.runtime.errors import TonegateError
from tonegate.tables.columns import names_text
from tonegate.tables.grid import HEAD_ROWS, Row, filled, find_header

MAX_CELL_CHARACTERS = 10_000_000
DELIMITERS = ",\t;|"

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252"]
_EVIDENCE_LINES = 200
_HEAD_CHARACTERS = 1 << 16
# A table of one column is split at nothing, so its commas need no quotes.
_NO_DELIMITER = "\uffff"

csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))


def open_text(path: Path) -> TextIO:
    """Every kind of line end reads as "\\n", inside a cell too."""
    with path.open("rb") as file:
        # Plain ASCII says nothing about an encoding, so only other lines are evidence.
        lines = (line for line in file if not line.isascii() or 0 in line)
        evidence = b"".join(islice(lines, _EVIDENCE_LINES))
    found = chardet.detect(evidence, include_encodings=_ENCODINGS, no_match_encoding=None)
    return path.open(encoding=found["encoding"] or "utf-8")


def starts_with_header(line: str, text_column: str | None) -> bool:
    """Tells a table from plain lines where the file's name does not."""
    cells = re.split(rf"[{DELIMITERS}](?! )", line.replace('"', ""))
    return (len(cells) > 1 or text_column is not None) and names_text(cells, text_column)


def delimited_rows(file: TextIO, text_column: str | None, quoted: bool) -> Iterator[Row]:
    # Clipped, so that a cell over the limit is met below, where its row is known.
    head = [line[:_HEAD_CHARACTERS] for line in file.readlines(_HEAD_CHARACTERS)]
    file.seek(0)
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
