"""Kaggle's layout, in which the labels of `test.csv` are in `test_labels.csv`."""

from pathlib import Path

import pandas as pd

from tonegate.pipeline.prepare.locate import plain_or_packed
from tonegate.pipeline.settings.teaching import Source
from tonegate.runtime.errors import TonegateError
from tonegate.tables.columns import require_column
from tonegate.tables.reading import naming, read_table

_NOT_SCORED = ["-1", "-1.0"]


def label_files(path: Path) -> list[Path]:
    found = plain_or_packed(path.with_name(f"{path.name.partition('.')[0]}_labels.csv"))
    return [found] if found else []


def read(path: Path, source: Source) -> tuple[pd.DataFrame, Source]:
    table = read_table(path, source.text_column)
    for label_file in label_files(path):
        with naming(label_file):
            labels = read_table(label_file, "id")
            labels = labels.set_index(require_column(labels.columns, "id"))
        ids = table[require_column(table.columns, "id")]
        if labels.index.has_duplicates or not ids.isin(labels.index).all():
            raise TonegateError(f"Each id needs exactly one row in {label_file}.")
        table[labels.columns] = labels.loc[ids].replace(_NOT_SCORED, "").set_axis(table.index)
    return table, source
