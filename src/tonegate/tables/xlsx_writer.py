"""Writes a new workbook, in which numbers and dates keep their types and text stays text."""

import io
import re
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import pandas as pd
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from tonegate.runtime.errors import TonegateError
from tonegate.tables.cells import cell_text
from tonegate.tables.sheets import open_workbook, sheet_cells

EXCEL_ROWS = 1_048_576
EXCEL_CELL_CHARACTERS = 32_767

_TIME_FORMATS = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    pd.Timestamp: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
    pd.Timedelta: "[h]:mm:ss",
}


def write_xlsx(file: BinaryIO, frames: Iterable[pd.DataFrame]) -> None:
    first = next(frames := iter(frames))
    header = list(map(str, first.columns))
    rows = (
        row
        for frame in chain([first], frames)
        for row in zip(*(column.tolist() for _, column in frame.items()), strict=True)
    )
    with new_workbook(file) as workbook:
        sheet = workbook.add_worksheet()
        for position, name in enumerate(header):
            sheet.set_column(position, position, 60 if name == "text" else 18)
        sheet.freeze_panes(1, 0)
        last = write_rows(workbook, sheet, chain([header], rows))
        sheet.autofilter(0, 0, last, len(header) - 1)


def copy_values(source: Path, file: BinaryIO) -> None:
    """Every sheet of any kind of workbook as xlsx, without its formulas and styles."""
    with open_workbook(source) as original, new_workbook(file) as workbook:
        for name in original.sheet_names:
            # OpenDocument allows more names than Excel does.
            allowed = re.sub(r"[][:*?/\\]|^'|'$", "_", name[:31])
            taken = allowed.lower() in (sheet.name.lower() for sheet in workbook.worksheets())
            sheet = workbook.add_worksheet(None if taken else allowed)
            write_rows(workbook, sheet, sheet_cells(original, name))


def write_rows(workbook: Any, sheet: Any, rows: Iterable[Sequence[Any]], first: int = 0) -> int:
    """Returns the number of the last row, counted from 0."""
    styles = {kind: workbook.add_format({"num_format": f}) for kind, f in _TIME_FORMATS.items()}
    number = first - 1
    for number, row in enumerate(rows, first):
        for position, cell in enumerate(row):
            value = cell if isinstance(cell, str) else _for_excel(cell)
            _write_cell(sheet, number, position, value, styles.get(type(value)))
    return number


def _write_cell(sheet: Any, row: int, column: int, cell: Any, style: Any) -> None:
    if row >= EXCEL_ROWS or (isinstance(cell, str) and len(cell) > EXCEL_CELL_CHARACTERS):
        raise TonegateError(
            f"Row {row + 1} does not fit in xlsx, which holds {EXCEL_ROWS:,} rows and "
            f"{EXCEL_CELL_CHARACTERS:,} characters a cell. Write .csv or .parquet."
        )
    if not isinstance(cell, str):
        sheet.write(row, column, cell, style)
    elif cell.startswith("<r>") and cell.endswith("</r>"):
        # XlsxWriter would take this for its own markup.
        sheet.write_rich_string(row, column, cell[0], cell[1], cell[2:])
    elif cell:
        sheet.write_string(row, column, cell_text(cell))


def _for_excel(cell: Any) -> Any:
    if isinstance(cell, float):
        return cell if cell == cell else ""
    # Excel would round a long id, and has no time zones and no years before 1900.
    if isinstance(cell, int | Decimal):
        return cell if -(10**15) < cell < 10**15 else str(cell)
    fits = getattr(cell, "tzinfo", None) is None and getattr(cell, "year", 1900) >= 1900
    return cell if type(cell) in _TIME_FORMATS and fits else cell_text(cell)


@contextmanager
def new_workbook(file: BinaryIO) -> Iterator[Any]:
    """Each of its sheets has to be written from the top down."""
    options = {"constant_memory": True, "use_zip64": True, "nan_inf_to_errors": True}
    # On a full disk XlsxWriter leaves its archive open. In memory, that can still be closed.
    packed = io.BytesIO()
    try:
        with (
            TemporaryDirectory() as scratch,
            xlsxwriter.Workbook(packed, {**options, "tmpdir": scratch}) as workbook,
        ):
            yield workbook
    except FileCreateError as error:
        # Closes the archive now, which at exit would print a traceback.
        traceback.clear_frames(error.args[0].__traceback__)
        raise error.args[0] from None
    file.write(packed.getbuffer())
