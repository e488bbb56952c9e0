"""The clean stage: blank texts, duplicates, conflicting labels and corrections."""

import numpy as np
import pandas as pd
from tqdm import tqdm

from tonegate.common.workspace import TaskPaths
from tonegate.pipeline.prepare.keys import hash_texts, near_duplicate_keys
from tonegate.pipeline.prepare.rows import Ledger, drop, read_ledger, read_rows, write_rows
from tonegate.pipeline.prepare.rules import normalisation_rules
from tonegate.pipeline.settings.task import Params, Task
from tonegate.runtime.normalise import Normaliser
from tonegate.tables.labelled import label_columns

_CHUNK_ROWS = 20_000
# `form` is a hash of the normalised text. Rows with different keys are never merged, since the
# survivor could lie on the other side of the split.
_SAME_TEXT = ["key", "form"]


def clean(task: Task, params: Params) -> None:
    paths = TaskPaths(task.name)
    ledger = read_ledger(paths.ingested)
    write_rows(paths.cleaned, clean_rows(read_rows(paths.ingested), task, ledger), ledger)


def clean_rows(rows: pd.DataFrame, task: Task, ledger: Ledger) -> pd.DataFrame:
    labels = label_columns(task.labels)
    slices = [column for column in rows if str(column).startswith("slice_")]
    rows = rows[["source", "role", "file", "row", "text", *labels, *slices]].reset_index(drop=True)
    rows = _with_hashes(rows, Normaliser(normalisation_rules(task.language)))
    rows = drop(rows, rows["form"] == hash_texts([""])[0], "blank text", ledger)
    unknown = rows[labels].isna().all(axis=1) & (rows["role"] != "unlabelled")
    rows = drop(rows, unknown, "no label", ledger)
    rows = _apply_corrections(rows, labels, ledger)
    return _merge_duplicates(rows, labels, task.kind == "multi_class", ledger)


def _with_hashes(rows: pd.DataFrame, normaliser: Normaliser) -> pd.DataFrame:
    texts = rows["text"].str.strip()
    keys, forms = np.empty((2, len(rows)), np.uint64)
    for start in tqdm(range(0, len(rows), _CHUNK_ROWS), desc="clean", unit="chunk"):
        chunk = slice(start, start + _CHUNK_ROWS)
        strings = texts.iloc[chunk].tolist()
        keys[chunk] = near_duplicate_keys(strings)
        forms[chunk] = hash_texts(normaliser.normalise_texts(strings))
    return rows.assign(text=texts, key=keys, form=forms)


def _apply_corrections(rows: pd.DataFrame, labels: list[str], ledger: Ledger) -> pd.DataFrame:
    """For each label the newest correction wins; what it leaves blank keeps its earlier value."""
    is_correction = rows["role"] == "correction"
    texts = pd.MultiIndex.from_frame(rows[_SAME_TEXT])
    affected = rows[texts.isin(texts[is_correction]) & (rows["role"] != "test")]
    oldest_first = affected.sort_values(
        "role", key=lambda role: role == "correction", kind="stable"
    )
    rows.loc[affected.index, labels] = oldest_first.groupby(_SAME_TEXT)[labels].transform("last")
    replaced = oldest_first.index[oldest_first.duplicated(_SAME_TEXT, keep="last")]
    return drop(rows, rows.index.isin(replaced), "replaced by a correction", ledger)


def _merge_duplicates(
    rows: pd.DataFrame, labels: list[str], exclusive: bool, ledger: Ledger
) -> pd.DataFrame:
    """One row for each text of a source, with the majority's labels. A tie leaves it unknown."""
    same = ["source", *_SAME_TEXT]
    votes = rows.groupby(same, sort=False)[labels].transform("mean")
    if exclusive:
        winners = votes.eq(votes.max(axis=1), axis=0)
        decided = winners.astype("float32").where(winners.sum(axis=1) == 1, axis=0)
    else:
        decided = votes.round().where(votes != 0.5)
    tied = decided.isna().all(axis=1) & (rows["role"] != "unlabelled")
    conflicting = ((votes > 0) & (votes < 1)).any(axis=1)
    rows[labels] = decided.astype("float32")
    rows = drop(rows, tied, "conflicting labels, no majority", ledger)
    merged = rows.duplicated(same) & conflicting[rows.index]
    rows = drop(rows, merged, "conflicting labels, merged by majority", ledger)
    return drop(rows, rows.duplicated(same), "duplicate", ledger)
