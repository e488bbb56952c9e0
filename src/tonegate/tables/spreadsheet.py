"""Writes tables, whole or not at all, in the format that the file's name says."""

import json
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tonegate.common.files import replacing
from tonegate.runtime.errors import TonegateError
from tonegate.tables.cells import column_text
from tonegate.tables.csv_writer import write_csv
from tonegate.tables.grid import Dialect, Layout
from tonegate.tables.xlsx_extender import extend_workbook, is_kind
from tonegate.tables.xlsx_writer import write_xlsx

Frames = Iterable[pd.DataFrame]

_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")


def write_table(path: Path, frame: pd.DataFrame) -> None:
    write_chunks(path, [frame], Layout())


def write_chunks(path: Path, frames: Frames, layout: Layout) -> None:
    """The frames have the same columns. `layout` is that of the file which they extend."""
    suffix = path.suffix.lower()
    if suffix != own_suffix(layout) or path.is_dir():
        check_writable(path)
    with replacing(path) as partial, partial.open("wb") as file:
        if suffix == ".jsonl":
            write_json_lines(file, frames)
        elif suffix == ".parquet":
            _write_parquet(file, frames)
        elif suffix in (".csv", ".tsv"):
            _write_for_excel(file, frames, layout, suffix)
        elif layout.workbook:
            extend_workbook(file, frames, layout, suffix)
        else:
            write_xlsx(file, frames)


def own_suffix(layout: Layout) -> str:
    """The format that keeps most of a file, and that a spreadsheet opens."""
    if layout.workbook:
        return ".xlsm" if is_kind(layout.workbook, ".xlsm") else ".xlsx"
    return ".tsv" if layout.suffix == ".tsv" else ".csv"


def check_writable(path: Path) -> None:
    if path.is_dir() or path.suffix.lower() not in _SUFFIXES:
        raise TonegateError(
            f"Cannot write {path}: name a file that ends in {', '.join(_SUFFIXES)}."
        )


def _write_for_excel(file: BinaryIO, frames: Frames, layout: Layout, suffix: str) -> None:
    dialect = layout.dialect or Dialect()
    if suffix == ".tsv":
        dialect = replace(dialect, delimiter="\t")
    elif layout.suffix in (".tsv", ".txt") and dialect.delimiter == "\t":
        dialect = replace(dialect, delimiter="," if dialect.decimal == "." else ";")
    # Without a byte-order mark, Excel reads a file in the system's code page. It splits a .csv
    # file at tabs only in UTF-16.
    wide = dialect.delimiter == "\t" and (layout.encoding or "").startswith("utf-16")
    top = layout.top if layout.dialect else []
    write_csv(file, frames, dialect, top, "utf-16" if wide else "utf-8-sig")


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
        pa.array(column_text(column) if column.dtype == object else column)
        for _, column in frame.items()
    ]
    return pa.table(columns, list(frame.columns))
