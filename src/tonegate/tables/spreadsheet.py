"""Writes tables, whole or not at all, so that a spreadsheet shows text as text."""

import codecs
import json
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import xlsxwriter

from tonegate.common.files import replacing
from tonegate.runtime.errors import TonegateError
from tonegate.tables.reading import as_text

Frames = Iterable[pd.DataFrame]

EXCEL_ROWS = 1_048_576
EXCEL_CELL_CHARACTERS = 32_767

_FORMULA = r"[\t\r]|\s*[=+\-@]"
_NUMBER = r"[+-]?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?"


def write_table(path: Path, frame: pd.DataFrame) -> None:
    write_chunks(path, [frame])


def write_chunks(path: Path, frames: Frames) -> None:
    """The format follows the extension. The frames have the same columns."""
    check_writable(path)
    with replacing(path) as partial_path, partial_path.open("wb") as file:
        _WRITERS[path.suffix.lower()](file, frames)


def check_writable(path: Path) -> None:
    if path.is_dir() or path.suffix.lower() not in _WRITERS:
        raise TonegateError(f"Cannot write {path}: name a file that ends in {', '.join(_WRITERS)}.")


def write_csv(file: BinaryIO, frames: Frames, delimiter: str = ",") -> None:
    for index, frame in enumerate(frames):
        columns = [pa.array(_defused(column)) for column in _numbers_or_text(frame)]
        names = _defused(pd.Series(frame.columns, dtype="str")).tolist()
        options = pyarrow.csv.WriteOptions(include_header=index == 0, delimiter=delimiter)
        pyarrow.csv.write_csv(pa.table(columns, names), file, options)


def without_formula_guards(texts: "pd.Series[str]") -> "pd.Series[str]":
    """Takes off the apostrophes that `write_csv` put on."""
    return texts.mask(texts.str.match(f"'(?:{_FORMULA})"), texts.str[1:])


def _numbers_or_text(frame: pd.DataFrame) -> list["pd.Series[Any]"]:
    return [
        column if column.dtype.kind in "iuf" else as_text(column.to_frame()).iloc[:, 0].fillna("")
        for _, column in frame.items()
    ]


def _defused(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    if cells.dtype.kind in "iuf" or not (risky := cells.str.match(f"(?:{_FORMULA})")).any():
        return cells
    return cells.mask(risky & ~cells.str.fullmatch(_NUMBER), "'" + cells)


def _write_csv_for_excel(file: BinaryIO, frames: Frames, delimiter: str = ",") -> None:
    # Without this mark, Excel reads UTF-8 in the system's code page.
    file.write(codecs.BOM_UTF8)
    write_csv(file, frames, delimiter)


def write_json_lines(file: BinaryIO, frames: Frames) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    for frame in frames:
        names = frame.columns.tolist()
        rows = zip(*(_json_values(column) for _, column in frame.items()), strict=True)
        lines = "".join([encode(dict(zip(names, row, strict=True))) + "\n" for row in rows])
        file.write(lines.encode(errors="backslashreplace"))


def _json_values(column: "pd.Series[Any]") -> list[Any]:
    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    return [None if missing else cell for cell, missing in cells]


def _write_parquet(file: BinaryIO, frames: Frames) -> None:
    tables = map(_arrow_table, frames)
    first = next(tables)
    with pq.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _arrow_table(frame: pd.DataFrame) -> pa.Table:
    # JSON's values may change type from row to row, and a Parquet column may not.
    columns = [
        pa.array(as_text(column.to_frame()).iloc[:, 0] if column.dtype == object else column)
        for _, column in frame.items()
    ]
    return pa.table(columns, list(frame.columns))


def _write_xlsx(file: BinaryIO, frames: Frames) -> None:
    options = {"constant_memory": True, "use_zip64": True, "nan_inf_to_errors": True}
    with (
        TemporaryDirectory() as scratch,
        xlsxwriter.Workbook(file, {**options, "tmpdir": scratch}) as workbook,
    ):
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        number = 0
        for frame in frames:
            if number == 0:
                for position, name in enumerate(frame.columns):
                    sheet.set_column(position, position, 60 if name == "text" else 14)
                    _write_cell(sheet, 0, position, str(name))
                number = 1
            for row in zip(*(column.tolist() for column in _numbers_or_text(frame)), strict=True):
                for position, cell in enumerate(row):
                    _write_cell(sheet, number, position, cell)
                number += 1


def _write_cell(sheet: Any, row: int, column: int, cell: Any) -> None:
    if not isinstance(cell, str) and pd.isna(cell):
        return
    if isinstance(cell, int) and abs(cell) >= 10**15:
        cell = str(cell)  # Excel would round the id.
    if row >= EXCEL_ROWS or (isinstance(cell, str) and len(cell) > EXCEL_CELL_CHARACTERS):
        raise TonegateError(
            f"Row {row + 1} does not fit in xlsx, which holds {EXCEL_ROWS:,} rows and "
            f"{EXCEL_CELL_CHARACTERS:,} characters a cell. Write .csv or .parquet."
        )
    if not isinstance(cell, str):
        sheet.write_number(row, column, cell)
    elif cell.startswith("<r>") and cell.endswith("</r>"):
        # XlsxWriter would take this for its own markup.
        sheet.write_rich_string(row, column, cell[0], cell[1], cell[2:])
    elif cell:
        sheet.write_string(row, column, cell)


_WRITERS: dict[str, Callable[[BinaryIO, Frames], None]] = {
    ".csv": _write_csv_for_excel,
    ".tsv": partial(_write_csv_for_excel, delimiter="\t"),
    ".jsonl": write_json_lines,
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}
