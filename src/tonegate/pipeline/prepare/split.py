"""The split stage. A row's side follows from its text alone, so new data never moves it."""

from typing import Any

import numpy as np
import pandas as pd

from tonegate.common.files import replacing
from tonegate.common.workspace import TaskPaths
from tonegate.pipeline.prepare.rows import (
    STUDENT_ROWS,
    Ledger,
    drop,
    read_ledger,
    read_rows,
    write_rows,
)
from tonegate.pipeline.settings.task import Params, Split, Task
from tonegate.runtime.errors import TonegateError
from tonegate.tables.labelled import by_majority, label_columns

_BUCKETS = 10_000


def split(task: Task, params: Params) -> None:
    paths = TaskPaths(task.name)
    ledger = read_ledger(paths.cleaned)
    students = pd.read_parquet(paths.cleaned / STUDENT_ROWS)
    rows = split_rows(read_rows(paths.cleaned), task, ledger, students)
    sizes = rows.loc[rows["role"] != "test", "part"].value_counts()
    for part in ("train", "validation", "test"):
        if part not in sizes:
            raise TonegateError(
                f"Task {task.name} has too few distinct texts: none fell into the {part} part. "
                "Add labelled rows."
            )
    write_rows(paths.split, rows, ledger)
    columns = ["source", "role", "part", "text", "text_id", *label_columns(task.outputs)]
    fitted = rows.loc[rows["part"] != "test", columns]
    with replacing(paths.fitted) as partial:
        # From plain arrays, so that the file's bytes depend on these rows alone.
        pd.DataFrame({name: fitted[name].to_numpy() for name in columns}).to_parquet(partial)
    print(", ".join(f"{count:,} {part} rows" for part, count in sizes.items()))


def split_rows(
    rows: pd.DataFrame, task: Task, ledger: Ledger, students: pd.DataFrame | None = None
) -> pd.DataFrame:
    """`students` has the role, key and text_id of each row of the tasks that this one teaches."""
    rows, labels = _with_parts(rows, task.split), label_columns(task.outputs)
    if task.split.train_on:
        chosen = rows["source"].isin(task.split.train_on) | (rows["role"] == "correction")
        rows = drop(rows, ~chosen & (rows["part"] != "test"), "not in split.train_on", ledger)
    for label in task.labels:
        if f"assumed_{label}" in rows:
            # An assumption may teach and calibrate, but nothing is measured against it.
            is_assumed = rows.pop(f"assumed_{label}").eq(True) & (rows["part"] == "test")
            rows.loc[is_assumed, f"label_{label}"] = np.nan
    is_held_out = rows["part"] != "train"
    rows.loc[is_held_out, labels] = by_majority(rows.loc[is_held_out, labels])
    rows = _apply_corrections(rows, task.outputs, ledger)
    others = rows[:0] if students is None else _with_parts(students, task.split)
    # The one filter that keeps held-out text from everything that is fitted.
    for part, fitted in (("test", ["train", "validation"]), ("validation", ["train"])):
        held = pd.concat(
            [own.loc[own["part"] == part, ["key", "text_id"]] for own in (rows, others)]
        )
        leaking = _is_twin(rows, held) & rows["part"].isin(fitted)
        rows = drop(rows, leaking, f"near-duplicate of a {part} row", ledger)
    return _subsample(rows, task, ledger)


def _with_parts(rows: pd.DataFrame, settings: Split) -> pd.DataFrame:
    bucket = rows["key"].to_numpy() % np.uint64(_BUCKETS)
    test_end = settings.test_share * _BUCKETS
    validation_end = test_end + (_BUCKETS - test_end) * settings.validation_share
    is_split = rows["role"] == "split"
    is_test = (rows["role"] == "test") | (is_split & (bucket < test_end))
    is_validation = (rows["role"] == "validation") | (is_split & (bucket < validation_end))
    return rows.assign(part=np.select([is_test, is_validation], ["test", "validation"], "train"))


def _apply_corrections(rows: pd.DataFrame, labels: list[str], ledger: Ledger) -> pd.DataFrame:
    """A correction trains, in place of what sources say. If it names a test row, it mends that."""
    columns, is_test = label_columns(labels), rows["part"] == "test"
    is_correction = rows["role"] == "correction"
    # A row for each of `rows`: what a correction says of its text, or NaN.
    said = rows[is_correction].set_index("text_id")[columns].reindex(rows["text_id"])
    said = said.set_axis(rows.index)
    before = rows[columns].copy()
    rows.loc[is_test, columns] = by_majority(said[is_test]).fillna(before)
    rows["mended"] = (rows[columns].fillna(-1) != before.fillna(-1)).any(axis=1)
    rows[[f"unmended_{label}" for label in labels]] = before
    is_overruled = (rows["part"] == "train") & ~is_correction
    rows.loc[is_overruled, columns] = before[is_overruled].mask(said.notna())
    names_test_row = is_correction & rows["text_id"].isin(rows.loc[is_test, "text_id"])
    rows = drop(rows, names_test_row, "names a test row", ledger)
    is_twin = _is_twin(rows, rows[rows["role"] == "correction"])
    return drop(rows, is_twin & (rows["part"] == "validation"), "replaced by a correction", ledger)


def _is_twin(rows: pd.DataFrame, others: pd.DataFrame) -> Any:
    return rows["key"].isin(others["key"]) | rows["text_id"].isin(others["text_id"])


def _subsample(rows: pd.DataFrame, task: Task, ledger: Ledger) -> pd.DataFrame:
    """By the key, so that a larger subsample holds every smaller one. Corrections all stay."""
    training = rows.loc[rows["part"] == "train", ["source", "role", "key"]]
    training = training.sort_values("key", kind="stable")
    limits = training["source"].map({n: s.max_rows for n, s in task.sources.items() if s.max_rows})
    is_beyond = training.groupby("source").cumcount() >= limits.astype(float)
    rows = drop(rows, rows.index.isin(training.index[is_beyond]), "beyond max_rows", ledger)
    if task.split.labelled_rows is not None:
        labelled = training.index[~is_beyond & training["role"].isin(["split", "train"])]
        beyond = labelled[task.split.labelled_rows :]
        rows.loc[beyond, label_columns(task.outputs)] = np.nan
        rows.loc[beyond, "role"] = "unlabelled"
    return rows
