"""One file of a source, in any format, as rows of text and labels."""

from pathlib import Path

import numpy as np
import pandas as pd

from tonegate.config import Source
from tonegate.files import name_as_text
from tonegate.runtime.bundle import Kind
from tonegate.runtime.errors import TonegateError
from tonegate.sources.columns import find_text_column, require_column
from tonegate.sources.formats import source_format
from tonegate.sources.label_values import label_values
from tonegate.sources.tables import naming

# What is wrong with a row's labels, or "".
FAULT = "fault"
HELD_OUT = "held_out"


def read_labelled(
    path: Path, source: Source, labels: list[str], kind: Kind, *, partial: bool = False
) -> pd.DataFrame:
    """Columns file, row, text, label_* and slice_*, for the rows that have any label."""
    rows = read_source_file(path, source, labels, kind, partial=partial)
    if len(bad := rows[rows[FAULT] != ""]):
        raise TonegateError(describe_faults(bad, labels))
    return rows[has_label(rows)].drop(columns=[FAULT, HELD_OUT]).reset_index(drop=True)


def read_source_file(
    path: Path, source: Source, labels: list[str], kind: Kind, *, partial: bool = False
) -> pd.DataFrame:
    """Every row of the file, with the columns FAULT and HELD_OUT too."""
    read = source_format(source).read
    with naming(path):
        table, source = read(path, source)
        text = table[find_text_column(table.columns, source.text_column)]
        rows = pd.DataFrame(
            {"file": name_as_text(path.as_posix()), "row": table.index, "text": text}
        )
        names = [f"label_{label}" for label in labels]
        if source.role == "unlabelled":
            rows[names], rows[FAULT] = np.full((len(rows), len(names)), np.nan, np.float32), ""
        else:
            rows[names], rows[FAULT] = label_values(table, source, labels, kind, partial)
        for column in source.slices:
            rows[f"slice_{column}"] = table[require_column(table.columns, column)].str.strip()
        rows[HELD_OUT] = False
        for column, values in source.hold_out.items():
            rows[HELD_OUT] |= table[require_column(table.columns, column)].str.strip().isin(values)
    return rows.reset_index(drop=True)


def has_label(rows: pd.DataFrame) -> "pd.Series[bool]":
    return rows.filter(regex="^label_").notna().any(axis=1)


def describe_faults(bad: pd.DataFrame, labels: list[str]) -> str:
    return (
        f"{describe_rows(bad, 'label values')}: {bad[FAULT].iloc[0]}. A label's own column takes "
        f"1, 0 or a blank; a column of names takes {', '.join(labels)} or none. "
        "Correct the cells, or say what they mean: label_map for a source, --map for `evaluate`."
    )


def describe_rows(bad: pd.DataFrame, rule: str) -> str:
    """Names the first file among `bad`, the rule, and a few of that file's rows."""
    file = bad["file"].iloc[0]
    numbers = bad.loc[bad["file"] == file, "row"].tolist()
    shown = ", ".join(map(str, numbers[:5]))
    more = f" and {len(numbers) - 5:,} more" if len(numbers) > 5 else ""
    return f"{file} fails the rule '{rule}' in row{'s' * (len(numbers) > 1)} {shown}{more}"
