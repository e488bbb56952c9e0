"""A table as rows of text and labels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tonegate.common.files import name_as_text
from tonegate.runtime.bundle import Kind
from tonegate.runtime.errors import TonegateError
from tonegate.tables.columns import find_text_column, require_column
from tonegate.tables.label_columns import LabelColumns
from tonegate.tables.label_values import label_values
from tonegate.tables.reading import naming, read_table

# What is wrong with a row's labels, or "".
FAULT = "fault"


def read_labelled(
    path: Path, columns: LabelColumns, labels: list[str], kind: Kind, *, partial: bool = False
) -> pd.DataFrame:
    """Columns file, row, text, label_* and slice_*, for the rows that have any label."""
    with naming(path):
        table = read_table(path, columns.text_column)
        rows = text_rows(path, table, columns)
        rows[label_columns(labels)], rows[FAULT] = label_values(
            table, columns, labels, kind, partial
        )
    if len(bad := rows[rows[FAULT] != ""]):
        raise TonegateError(_describe_faults(bad, labels))
    rows[label_columns(labels)] = by_majority(rows[label_columns(labels)])
    return rows[has_label(rows)].drop(columns=FAULT).reset_index(drop=True)


def text_rows(path: Path, table: pd.DataFrame, columns: LabelColumns) -> pd.DataFrame:
    """Columns file, row, text and slice_*, for every row of the table that was read from `path`."""
    text = table[find_text_column(table, columns.text_column)]
    rows = pd.DataFrame({"file": name_as_text(path.as_posix()), "row": table.index, "text": text})
    for column in columns.slices:
        rows[f"slice_{column}"] = table[require_column(table.columns, column)].str.strip()
    return rows


def label_columns(labels: Sequence[str]) -> list[str]:
    return [f"label_{label}" for label in labels]


def label_matrix(rows: pd.DataFrame, labels: Sequence[str]) -> NDArray[np.float32]:
    return np.array(rows[label_columns(labels)], np.float32)


def by_majority(values: pd.DataFrame) -> pd.DataFrame:
    """Scores are measured against yes or no, so a share of raters counts as yes from a half."""
    return (values >= 0.5).astype("float32").where(values.notna())


def has_label(rows: pd.DataFrame) -> "pd.Series[bool]":
    return rows.filter(regex="^label_").notna().any(axis=1)


def _describe_faults(bad: pd.DataFrame, labels: list[str]) -> str:
    first = bad.iloc[0]
    numbers = ", ".join(map(str, bad["row"].head(5)))
    more = f" and {len(bad) - 5:,} more" if len(bad) > 5 else ""
    return (
        f"{first['file']} fails the rule 'label values' in row{'s' * (len(bad) > 1)} "
        f"{numbers}{more}: {first[FAULT]}. A label's own column takes "
        f"1, 0, a share or a blank; a column of names takes {', '.join(labels)} or none. "
        "Correct the cells, or say what they mean: label_map for a source, --map for `evaluate`."
    )
