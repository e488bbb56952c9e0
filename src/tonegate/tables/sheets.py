"""Reads workbooks, and finds the sheet with the comments."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tonegate.runtime.errors import TonegateError
from tonegate.tables.archives import WORKBOOKS
from tonegate.tables.cells import cell_text
from tonegate.tables.columns import (
    TextColumnError,
    find_column,
    find_text_column,
    has_sentences,
    names_text,
    text_columns,
)
from tonegate.tables.grid import (
    HEAD_ROWS,
    Layout,
    Row,
    column_names,
    filled,
    find_header,
    in_chunks,
)

Cells = list[list[Any]]


def sheet_chunks(path: Path, text_column: str | None) -> tuple[Layout, Iterator[pd.DataFrame]]:
    with open_workbook(path) as workbook:
        sheets = [s for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets]
        if named := find_column(names, (text_column or "").rpartition("!")[0]):
            names = [named]
        elif text_column is None:
            names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        found = {name: _table(sheet_cells(workbook, name), text_column) for name in names}
    tables = {name: table for name, (top, table) in found.items() if top}
    if not tables:
        raise TonegateError("The file is empty.")
    name = _choose(tables, text_column) if len(tables) > 1 else next(iter(tables))
    top, table = found[name]
    return Layout(top, workbook=path, sheet=name), in_chunks(table)


def open_workbook(path: Path) -> CalamineWorkbook:
    # From a file object, the format is told by the content and not by the name.
    with path.open("rb") as file:
        try:
            return CalamineWorkbook.from_filelike(file)
        except CalamineError:
            if path.suffix.lower() not in WORKBOOKS:
                raise TonegateError("It is no workbook, or one with a password.") from None
            # By its name, calamine says what is wrong with it.
            return CalamineWorkbook.from_path(path)


def sheet_cells(workbook: CalamineWorkbook, name: str) -> Cells:
    """Every row from cell A1 on, with None for a blank."""
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    return sheet.to_python(skip_empty_area=False, empty_as_none=True)


def _table(cells: Cells, text_column: str | None) -> tuple[list[Row], pd.DataFrame]:
    """The rows down to the header, and the table below them."""
    used = [at for at, row in enumerate(cells) if filled([str(c) for c in row if c is not None])]
    head = [list(map(cell_text, row)) for row in cells[: used[0] + HEAD_ROWS]] if used else []
    if (start := find_header(head, text_column)) is None:
        return [], pd.DataFrame()
    body = [at for at in used if at > start]
    columns = {
        name: _typed([cells[at][position] for at in body])
        for position, name in enumerate(column_names(head[start]))
    }
    return head[: start + 1], pd.DataFrame(columns).set_axis([at + 1 for at in body])


def _typed(cells: list[Any]) -> pd.Series:
    """A column of one type keeps it, in Parquet too. A sheet holds integers as floats."""
    cells = [
        int(c) if isinstance(c, float) and c.is_integer() and abs(c) < 2**53 else c for c in cells
    ]
    kinds = {type(cell) for cell in cells if cell is not None}
    if len(kinds) == 1 or kinds == {int, float}:
        return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(cells)))
    return pd.Series(cells, dtype=object)


def _choose(tables: dict[str, pd.DataFrame], text_column: str | None) -> str:
    """The one sheet with a text column, unless another of some size has sentences too."""
    likely = []
    for name, table in tables.items():
        # A lone column under any other name is more probably a note.
        is_table = len(table.columns) > 1 or names_text(table.columns, text_column)
        with suppress(TextColumnError):
            if len(table) and is_table and find_text_column(table, text_column):
                likely.append(name)
    if len(likely) == 1 and text_column is None:
        rivals = (name for name in tables if len(tables[name]) >= len(tables[likely[0]]) / 2)
        likely += [n for n in rivals if any(has_sentences(c) for _, c in tables[n].items())]
    if len(set(likely)) == 1:
        return likely[0]
    largest_first = sorted(tables, key=lambda name: -len(tables[name]))
    candidates = [f"{name}!{col}" for name in largest_first for col in text_columns(tables[name])]
    if text_column and not likely:
        raise TextColumnError(f"No sheet has the column '{text_column}'.", candidates)
    raise TextColumnError("Cannot tell which sheet and column hold the text.", candidates)
