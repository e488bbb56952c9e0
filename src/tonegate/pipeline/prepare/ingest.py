"""The ingest stage: every source of a task, as one table of rows."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tonegate.common.workspace import RAW, SAMPLE, TaskPaths
from tonegate.pipeline.prepare.formats import source_format
from tonegate.pipeline.prepare.locate import CORRECTIONS, is_own_path, task_files
from tonegate.pipeline.prepare.rows import Ledger, drop, write_rows
from tonegate.pipeline.settings.task import Ignore, Params, Source, Task
from tonegate.runtime.bundle import file_checksum
from tonegate.runtime.errors import TonegateError
from tonegate.tables.columns import require_column
from tonegate.tables.label_values import label_values
from tonegate.tables.labelled import FAULT, has_label, label_columns, text_rows
from tonegate.tables.reading import naming

_SAMPLE_CREDIT = {"labelled_by": "a model (the model-written sample)", "terms": "part of Tonegate"}


def ingest(task: Task, params: Params) -> None:
    paths = TaskPaths(task.name)
    if CORRECTIONS in task.sources:
        raise TonegateError(f"'{CORRECTIONS}' is the name of {paths.labels}. Rename your source.")
    sample, files = task_files(task)
    ledger: Ledger = {"sample": sample, "sources": {}}
    corrections = Source(path=paths.labels.as_posix(), optional=True, labelled_by="corrections")
    tables = []
    for name, source in {**task.sources, CORRECTIONS: corrections}.items():
        if sample and name != CORRECTIONS and not is_own_path(source.path):
            source = source.model_copy(update=_SAMPLE_CREDIT)
        if files[name]:
            tables.append(_read_source(name, source, files[name], task, ledger))
        elif not source.optional:
            raise _missing(name, source, sample)
    if not any(entry["role"] == "split" for entry in ledger["sources"].values()):
        raise TonegateError(f"No source of '{task.name}' with the role 'split' has a file.")
    rows = pd.concat(tables, ignore_index=True)
    rows = rows.fillna(dict.fromkeys(rows.filter(regex="^slice_"), ""))
    write_rows(paths.ingested, rows, ledger)
    print(f"{task.name}: {len(rows):,} rows of {'the sample' if sample else 'real data'}")


def _read_source(
    name: str, source: Source, files: list[Path], task: Task, ledger: Ledger
) -> pd.DataFrame:
    correcting = name == CORRECTIONS
    rows = pd.concat(
        [read_source_file(f, source, task, correcting) for f in files],
        ignore_index=True,
    )
    role = "correction" if correcting else source.role
    held_out = rows.pop("held_out")
    rows.insert(0, "source", name)
    rows.insert(1, "role", role)
    opened = [path for file in files for path in (file, *source_format(source).companions(file))]
    shared: dict[str, Any] = {
        "files": {path.as_posix(): file_checksum(path) for path in opened},
        "labelled_by": source.labelled_by,
        "terms": source.terms,
    }
    unseen = int(held_out.sum())
    ledger["sources"][name] = {"role": role, "read": len(rows) - unseen, "dropped": {}, **shared}
    if unseen:
        rows.loc[held_out, ["source", "role"]] = [f"{name}-unseen", "test"]
        entry = {"role": "test", "read": unseen, "dropped": {}, **shared}
        ledger["sources"][f"{name}-unseen"] = entry
    if role != "unlabelled":
        rows = drop(rows, ~has_label(rows) & (rows[FAULT] == ""), "no label", ledger)
    for rule in source.ignore:
        rows = drop(rows, _ignored(rows, rule), "ignored", ledger)
    return rows


def read_source_file(path: Path, source: Source, task: Task, partial: bool) -> pd.DataFrame:
    read = source_format(source).read
    with naming(path):
        table, source = read(path, source)
        rows, names = text_rows(path, table, source), label_columns(task.labels)
        if source.role == "unlabelled":
            rows[names], rows[FAULT] = np.full((len(rows), len(names)), np.nan, np.float32), ""
        else:
            rows[names], rows[FAULT] = label_values(table, source, task.labels, task.kind, partial)
        rows["held_out"] = False
        for column, values in source.hold_out.items():
            rows["held_out"] |= (
                table[require_column(table.columns, column)].str.strip().isin(values)
            )
    return rows


def _ignored(rows: pd.DataFrame, rule: Ignore) -> "pd.Series[bool]":
    try:
        search = re.compile(rule.pattern).search
    except re.error as error:
        raise TonegateError(f"The ignore pattern '{rule.pattern}' is invalid: {error}.") from error
    return (rows[f"label_{rule.label}"] == 1) & rows["text"].map(search).notna()


def _missing(name: str, source: Source, sample: bool) -> TonegateError:
    roots = [RAW, SAMPLE] if sample and source.role == "split" else [SAMPLE if sample else RAW]
    place = "" if is_own_path(source.path) else f" under {' or '.join(map(str, roots))}"
    return TonegateError(
        f"The source '{name}' has no file {source.path}{place}. Correct its path, fetch it with "
        "`tonegate data download` or `tonegate data import DIR`, or set optional: true."
    )
