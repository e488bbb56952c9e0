"""Cells of any type, as text."""

import json

import pandas as pd


def as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Blanks become ""."""
    columns = {name: column_text(column) for name, column in frame.items()}
    return pd.DataFrame(columns, frame.index, copy=False)


def column_text(column: pd.Series) -> pd.Series:
    if column.dtype == object or not pd.api.types.is_string_dtype(column.dtype):
        return pd.Series(list(map(cell_text, column.tolist())), column.index, "str")
    return column.astype("str").fillna("")


def cell_text(cell: object) -> str:
    if isinstance(cell, str):
        # JSON can hold half an emoji, which UTF-8 cannot.
        return cell if cell.isascii() else cell.encode(errors="replace").decode()
    if cell is None or cell is pd.NA or cell != cell:
        return ""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    if isinstance(cell, dict | list):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return cell.decode() if isinstance(cell, bytes) else str(cell)
