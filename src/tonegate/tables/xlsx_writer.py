"""Writes a new workbook, in which numbers and dates keep their types and text stays text."""

import io
import re
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import count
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
    with _new_workbook(file) as (workbook, styles):
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        number = 0
        for frame in frames:
            if number == 0:
                for position, name in enumerate(frame.columns):
                    sheet.set_column(position, position, 60 if name == "text" else 18)
                number = _write_rows(sheet, [list(map(str, frame.columns))], 0, styles)
            rows = zip(*(column.tolist() for _, column in frame.items()), strict=True)
            number = _write_rows(sheet, rows, number, styles)
        sheet.autofilter(0, 0, number - 1, len(frame.columns) - 1)


def copy_values(source: Path, file: BinaryIO) -> None:
    """Every sheet of any kind of workbook as xlsx, without its formulas and styles."""
    with open_workbook(source) as original, _new_workbook(file) as (workbook, styles):
        for name in original.sheet_names:
            # OpenDocument allows more names than Excel does.
            allowed = re.sub(r"[][:*?/\\]|^'|'$", "_", name[:31])
            taken = allowed.lower() in (sheet.name.lower() for sheet in workbook.worksheets())
            sheet = workbook.add_worksheet(None if taken else allowed)
            _write_rows(sheet, sheet_cells(original, name), 0, styles)


def write_cell(sheet: Any, row: int, column: int, cell: Any, style: Any = None) -> None:
    """A date or a time needs a `style` to show it, and is otherwise written as text."""
    if not isinstance(cell, str):
        cell = _for_excel(cell, style is not None)
    if row >= EXCEL_ROWS or (isinstance(cell, str) and len(cell) > EXCEL_CELL_CHARACTERS):
        raise TonegateError(
            f"Row {row + 1} does not fit in xlsx, which holds {EXCEL_ROWS:,} rows and "
            f"{EXCEL_CELL_CHARACTERS:,} characters a cell. Write .csv or .parquet."
        )
    if not isinstance(cell, str):
        sheet.write(row, column, cell, style)
    elif cell.startswith("<r>") and cell.endswith("</r>"):
        # XlsxWriter would take this for its own markup.
        sheet.write_rich_string(row, column, cell[0], cell[1], cell[2:], *filter(None, [style]))
    elif cell:
        sheet.write_string(row, column, cell_text(cell), style)


def _for_excel(cell: Any, has_style: bool) -> Any:
    if isinstance(cell, float):
        return cell if cell == cell else ""
    # Excel would round a long id, and has no time zones and no years before 1900.
    if isinstance(cell, int | Decimal):
        return cell if -(10**15) < cell < 10**15 else str(cell)
    fits = getattr(cell, "tzinfo", None) is None and getattr(cell, "year", 1900) >= 1900
    return cell if has_style and type(cell) in _TIME_FORMATS and fits else cell_text(cell)


def _write_rows(
    sheet: Any, rows: Iterable[Sequence[Any]], first: int, styles: dict[type, Any]
) -> int:
    """Returns the number of the next row."""
    numbers = count(first)
    for row, number in zip(rows, numbers, strict=False):
        for position, cell in enumerate(row):
            write_cell(sheet, number, position, cell, styles.get(type(cell)))
    return next(numbers)


@contextmanager
def _new_workbook(file: BinaryIO) -> Iterator[tuple[Any, dict[type, Any]]]:
    """The workbook, and a style for each type of date."""
    options = {"constant_memory": True, "use_zip64": True, "nan_inf_to_errors": True}
    # On a full disk XlsxWriter leaves its archive open. In memory, that can still be closed.
    packed = io.BytesIO()
    try:
        with (
            TemporaryDirectory() as scratch,
            xlsxwriter.Workbook(packed, {**options, "tmpdir": scratch}) as workbook,
        ):
            formats = _TIME_FORMATS.items()
            yield workbook, {kind: workbook.add_format({"num_format": f}) for kind, f in formats}
    except FileCreateError as error:
        # Closes the archive now, which at exit would print a traceback.
        traceback.clear_frames(error.args[0].__traceback__)
        raise error.args[0] from None
    file.write(packed.getbuffer())
