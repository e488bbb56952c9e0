"""Writes CSV in a given dialect, so that a spreadsheet shows text as text."""

import codecs
from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tonegate.tables.cells import column_text
from tonegate.tables.grid import Dialect, Row, column_names

_FORMULA = r"[\t\r]|\s*[=+\-@]"
# With no letter and no operator, "-1,66 €", "+49 30 123" and a lone "-" can run nothing.
_NUMBER = "[+-]?[0-9.,' \u00a0\u202f%$€£¥]*(?:[0-9][eE][+-]?[0-9]+)?"


def write_csv(
    file: BinaryIO, frames: Iterable[pd.DataFrame], dialect: Dialect, top: list[Row], encoding: str
) -> None:
    """`top` is the input's rows down to its header. With it, each row goes where its index says."""
    encode = codecs.getincrementalencoder(encoding)().encode
    written = 0
    for frame in frames:
        lines = _lines(frame, dialect)
        if not written:
            above = [_line(row, dialect) for row in (*top[:-1], _header(list(frame.columns), top))]
            written = len(above)
            file.write(encode(dialect.line_end.join([*above, ""])))
        if top and lines:
            empty_rows = (np.diff(frame.index, prepend=written) - 1).tolist()
            lines = [dialect.line_end * n + line for n, line in zip(empty_rows, lines, strict=True)]
            written = frame.index[-1]
        file.write(encode(dialect.line_end.join([*lines, ""])))


def without_formula_guards(texts: "pd.Series[str]") -> "pd.Series[str]":
    """Takes off the apostrophes that `write_csv` put on."""
    return texts.mask(texts.str.match(f"'(?:{_FORMULA})"), texts.str[1:])


def _header(names: Row, top: list[Row]) -> Row:
    """A blank or repeated name stays as it was typed."""
    as_typed = dict(zip(column_names(top[-1]), top[-1], strict=True)) if top else {}
    return [
        as_typed.get(name, name) if at < len(as_typed) else name for at, name in enumerate(names)
    ]


def _line(row: Row, dialect: Dialect) -> str:
    return dialect.delimiter.join(_fields(pd.Series(row, dtype="str"), dialect))


def _lines(frame: pd.DataFrame, dialect: Dialect) -> list[str]:
    fields = [pa.array(_fields(column, dialect), pa.large_string()) for _, column in frame.items()]
    joined = pc.binary_join_element_wise(*fields, pa.scalar(dialect.delimiter, pa.large_string()))
    # An empty line would be an empty row, and not a blank cell.
    return [line or '""' for line in joined.to_pylist()]


def _fields(column: pd.Series, dialect: Dialect) -> pd.Series:
    if column.dtype.kind in "iuf":
        digits = pd.Series(pa.array(column).cast(pa.string()), dtype="str").fillna("")
        cells = digits.str.replace(".", dialect.decimal, regex=False)
    else:
        cells = column_text(column)
    is_number = cells.str.fullmatch(_NUMBER)
    # An apostrophe keeps a spreadsheet from running a cell as a formula.
    if (risky := cells.str.match(f"(?:{_FORMULA})") & ~is_number).any():
        cells = cells.mask(risky, "'" + cells)
    # A spreadsheet may split at any of these, which could bare a formula inside the text.
    splits = cells.str.contains('[,;\t"\r\n]') & ~is_number
    if (quoted := splits | cells.str.contains(dialect.delimiter, regex=False)).any():
        cells = cells.mask(quoted, '"' + cells.str.replace('"', '""', regex=False) + '"')
    return cells
