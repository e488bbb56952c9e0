"""The table of rows that ingest, clean and split hand on, with its ledger.

| Column | Holds |
|---|---|
| source, role | The source's name, and its role or "correction" |
| file, row | Where the row was read, as a spreadsheet numbers it |
| text, language | The raw text, and its language |
| label_<name> | From 0 to 1, or NaN where unknown |
| assumed_<name> | Until split: true where that label comes from the source's `assume` |
| slice_<column> | Values by which the report breaks down scores |
| key, text_id | From clean on: the near-duplicate key, and the id of the normalised text |
| part | From split on: train, validation or test |
| mended, unmended_<name> | From split on: whether a correction changed a test row, and from what |
"""

import json
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
import pandas as pd

from tonegate.common.files import replacing, write_json

ROWS = "rows.parquet"
LEDGER = "ledger.json"
# Beside the ingested rows: the texts and roles of the rows of this task's students.
STUDENT_ROWS = "students.parquet"


class Ledger(TypedDict):
    """For each source, `read` less all of `dropped` is the number of rows that remain."""

    sample: bool
    # By source: read, dropped (by reason), files (path to checksum), role, labelled_by, terms.
    sources: dict[str, dict[str, Any]]
    # Optional sources that had no file.
    missing: NotRequired[list[str]]


def read_rows(folder: Path, part: str | None = None) -> pd.DataFrame:
    return pd.read_parquet(folder / ROWS, filters=[("part", "==", part)] if part else None)


def read_fitted(path: Path, part: str) -> pd.DataFrame:
    return pd.read_parquet(path, filters=[("part", "==", part)])


def read_ledger(folder: Path) -> Ledger:
    ledger: Ledger = json.loads((folder / LEDGER).read_bytes())
    return ledger


def write_rows(folder: Path, rows: pd.DataFrame, ledger: Ledger) -> None:
    with replacing(folder / ROWS) as partial:
        rows.to_parquet(partial, index=False)
    write_json(folder / LEDGER, ledger)


def drop(rows: pd.DataFrame, unwanted: Any, reason: str, ledger: Ledger) -> pd.DataFrame:
    """The only way in which rows are removed, so that none goes uncounted."""
    for source, count in rows.loc[unwanted, "source"].value_counts().sort_index().items():
        dropped = ledger["sources"][str(source)]["dropped"]
        dropped[reason] = dropped.get(reason, 0) + int(count)
    return rows.loc[~np.asarray(unwanted)]
