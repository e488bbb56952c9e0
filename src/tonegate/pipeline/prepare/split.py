"""The split stage. A row's side follows from its text alone, so new data never moves it."""

import numpy as np
import pandas as pd

from tonegate.common.workspace import TaskPaths
from tonegate.pipeline.prepare.rows import Ledger, drop, read_ledger, read_rows, write_rows
from tonegate.pipeline.settings.task import Params, Split, Task
from tonegate.runtime.errors import TonegateError

_BUCKETS = 10_000


def split(task: Task, params: Params) -> None:
    paths = TaskPaths(task.name)
    ledger = read_ledger(paths.cleaned)
    rows = split_rows(read_rows(paths.cleaned), task.split, ledger)
    sizes = rows.loc[rows["role"] != "test", "part"].value_counts()
    for part in ("train", "validation", "test"):
        if part not in sizes:
            raise TonegateError(
                f"Task {task.name} has too few distinct texts: none fell into the {part} part. "
                "Add labelled rows."
            )
    write_rows(paths.split, rows, ledger)
    print(", ".join(f"{count:,} {part} rows" for part, count in sizes.items()))


def split_rows(rows: pd.DataFrame, settings: Split, ledger: Ledger) -> pd.DataFrame:
    bucket = rows["key"].to_numpy() % np.uint64(_BUCKETS)
    test_end = settings.test_share * _BUCKETS
    validation_end = test_end + (_BUCKETS - test_end) * settings.validation_share
    is_split = rows["role"].isin(["split", "correction"])
    is_test = (rows["role"] == "test") | (is_split & (bucket < test_end))
    is_validation = is_split & (bucket < validation_end)
    rows = rows.assign(part=np.select([is_test, is_validation], ["test", "validation"], "train"))
    if settings.train_on:
        chosen = rows["source"].isin(settings.train_on) | (rows["role"] == "correction")
        rows = drop(rows, ~chosen & ~is_test, "not in split.train_on", ledger)
    # The one filter that keeps held-out text from everything that is fitted.
    for part, fitted in (("test", ["train", "validation"]), ("validation", ["train"])):
        held = rows.loc[rows["part"] == part, ["key", "form"]]
        is_twin = rows["key"].isin(held["key"]) | rows["form"].isin(held["form"])
        leaking = is_twin & rows["part"].isin(fitted)
        rows = drop(rows, leaking, f"near-duplicate of a {part} row", ledger)
    # Of training rows with one text, keep the newest correction, or else the first labelled row.
    training = rows.loc[rows["part"] == "train", ["role", "form"]]
    is_correction = training["role"] == "correction"
    others = training[~is_correction].sort_values(
        "role", key=lambda role: role == "unlabelled", kind="stable"
    )
    training = pd.concat([training[is_correction][::-1], others])
    repeated = training.index[training.duplicated("form")]
    rows = drop(rows, rows.index.isin(repeated), "duplicate of another training row", ledger)
    return rows if settings.labelled_rows is None else _subsample(rows, settings.labelled_rows)


def _subsample(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    """By the key, so that a larger subsample holds every smaller one. Corrections all stay."""
    candidates = rows[(rows["part"] == "train") & rows["role"].isin(["split", "train"])]
    beyond = candidates["key"].sort_values(kind="stable").index[count:]
    rows.loc[beyond, rows.columns.str.startswith("label_")] = np.nan
    rows.loc[beyond, "role"] = "unlabelled"
    return rows
