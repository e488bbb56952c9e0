"""The clean stage: blank texts, duplicates, and conflicting labels."""

from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from tonegate.common.terminal import printable
from tonegate.common.workspace import TaskPaths
from tonegate.pipeline.prepare.keys import near_duplicate_keys
from tonegate.pipeline.prepare.locate import date_in_name
from tonegate.pipeline.prepare.rows import (
    STUDENT_ROWS,
    Ledger,
    drop,
    read_ledger,
    read_rows,
    write_rows,
)
from tonegate.pipeline.prepare.rules import normalisation_rules
from tonegate.pipeline.settings.task import Params, Task
from tonegate.runtime.normalise import Normaliser, hash_texts
from tonegate.tables.labelled import FAULT, label_columns

_CHUNK_ROWS = 20_000


def clean(task: Task, params: Params) -> None:
    paths = TaskPaths(task.name)
    ledger = read_ledger(paths.ingested)
    write_rows(paths.cleaned, clean_rows(read_rows(paths.ingested), task, ledger), ledger)
    students = _with_hashes(pd.read_parquet(paths.ingested / STUDENT_ROWS), task.language)
    students.drop(columns="text").to_parquet(paths.cleaned / STUDENT_ROWS, index=False)


def clean_rows(rows: pd.DataFrame, task: Task, ledger: Ledger) -> pd.DataFrame:
    labels = label_columns(task.outputs)
    rows = _with_hashes(rows.drop(columns=FAULT, errors="ignore"), task.language)
    rows = drop(rows, rows["text_id"] == hash_texts([""])[0], "blank text", ledger)
    unknown = rows[labels].isna().all(axis=1) & (rows["role"] != "unlabelled")
    rows = drop(rows, unknown, "no label", ledger)
    rows = _keep_newest_corrections(rows, labels, ledger)
    return _merge_duplicates(rows, labels, task.kind == "multi_class", ledger)


def _with_hashes(rows: pd.DataFrame, language: str) -> pd.DataFrame:
    texts, normaliser = rows["text"].str.strip(), Normaliser(normalisation_rules(language))
    keys, text_ids = np.empty((2, len(rows)), np.uint64)
    for start in tqdm(range(0, len(rows), _CHUNK_ROWS), desc="clean", unit="chunk", delay=2):
        chunk = slice(start, start + _CHUNK_ROWS)
        strings = texts.iloc[chunk].tolist()
        keys[chunk], text_ids[chunk] = near_duplicate_keys(strings), normaliser.text_ids(strings)
    return rows.assign(text=texts, key=keys, text_id=text_ids).reset_index(drop=True)


def _keep_newest_corrections(rows: pd.DataFrame, labels: list[str], ledger: Ledger) -> pd.DataFrame:
    """For each label the newest correction wins; what it leaves blank keeps its earlier value."""
    oldest_first = rows[rows["role"] == "correction"]
    _report_undated_conflicts(oldest_first, labels)
    rows.loc[oldest_first.index, labels] = oldest_first.groupby("text_id")[labels].transform("last")
    replaced = oldest_first.index[oldest_first.duplicated("text_id", keep="last")]
    return drop(rows, rows.index.isin(replaced), "replaced by a correction", ledger)


def _report_undated_conflicts(corrections: pd.DataFrame, labels: list[str]) -> None:
    counts = corrections.groupby("text_id")[["file", *labels]].transform("nunique")
    in_conflict = (counts["file"] > 1) & (counts[labels] > 1).any(axis=1)
    for file, count in corrections.loc[in_conflict, "file"].value_counts(sort=False).items():
        if not date_in_name(Path(str(file))):
            print(
                f"Warning: {printable(str(file))} disagrees with another file on {count:,} rows. "
                "With no date in its name, it counts as older than every file that has one."
            )


def _merge_duplicates(
    rows: pd.DataFrame, labels: list[str], exclusive: bool, ledger: Ledger
) -> pd.DataFrame:
    """One row for each text of a source, with the majority's labels. A tie leaves it unknown."""
    # Rows with different keys stay apart, since the survivor could lie on the other side.
    same = ["source", "key", "text_id"]
    votes = rows.groupby(same, sort=False)[labels].transform("mean")
    if exclusive:
        winners = votes.eq(votes.max(axis=1), axis=0)
        decided = winners.astype("float32").where(winners.sum(axis=1) == 1, axis=0)
    else:
        # Shares of raters are averaged, and stay shares.
        is_share = ((rows[labels] > 0) & (rows[labels] < 1)).groupby([rows[c] for c in same])
        decided = votes.where(is_share.transform("any"), votes.round().where(votes != 0.5))
    tied = decided.isna().all(axis=1) & (rows["role"] != "unlabelled")
    conflicting = ((votes > 0) & (votes < 1)).any(axis=1)
    rows[labels] = decided.astype("float32")
    rows = drop(rows, tied, "conflicting labels, no majority", ledger)
    merged = rows.duplicated(same) & conflicting[rows.index]
    rows = drop(rows, merged, "conflicting labels, merged by majority", ledger)
    return drop(rows, rows.duplicated(same), "duplicate", ledger)
