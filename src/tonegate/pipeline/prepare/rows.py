"""The table of rows that ingest, clean and split hand on, with its ledger.

Columns: `source`, `role` (split, train, test, unlabelled or correction), `file`, `row` (as a
spreadsheet numbers it), `text` (raw), `label_<name>` (1, 0, or NaN where unknown) and
`slice_<column>`. Clean adds `key`, the near-duplicate key, and split adds `part` (train,
validation or test).
"""

import json
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from tonegate.common.files import replacing, write_json

ROWS = "rows.parquet"
LEDGER = "ledger.json"


class Ledger(TypedDict):
    """For each source, `read` less all of `dropped` is the number of rows that remain."""

    sample: bool
    # By source: read, dropped (by reason), files (path to checksum), role, labelled_by, terms.
    sources: dict[str, dict[str, Any]]


def read_rows(folder: Path, part: str | None = None) -> pd.DataFrame:
    return pd.read_parquet(folder / ROWS, filters=[("part", "==", part)] if part else None)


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
