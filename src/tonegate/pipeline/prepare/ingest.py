"""The ingest stage: every source of a task, as one table of rows."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from tonegate.common.files import name_as_text
from tonegate.common.terminal import printable
from tonegate.common.workspace import RAW, SAMPLE, TaskPaths
from tonegate.feedback.forgotten import are_forgotten
from tonegate.pipeline.prepare.faults import (
    Fault,
    bad_cells,
    failure,
    faults_path,
    label_faults,
    refuse_filled_down,
    unread_label_columns,
)
from tonegate.pipeline.prepare.formats import opened_files, source_format
from tonegate.pipeline.prepare.locate import all_sources, is_own_path, student_files, task_files
from tonegate.pipeline.prepare.rows import STUDENT_ROWS, Ledger, drop, write_rows
from tonegate.pipeline.settings.task import CORRECTIONS, Params, Task
from tonegate.pipeline.settings.teaching import Ignore, Source
from tonegate.runtime.bundle import file_checksum
from tonegate.runtime.errors import TonegateError
from tonegate.tables.columns import require_column
from tonegate.tables.label_values import label_values
from tonegate.tables.labelled import FAULT, has_label, label_columns, text_rows
from tonegate.tables.reading import naming

_SAMPLE_CREDIT = {"labelled_by": "a model (the model-written sample)", "terms": "part of Tonegate"}


def ingest(task: Task, params: Params) -> None:
    paths = TaskPaths(task.name)
    sample, files = task_files(task)
    if CORRECTIONS in task.sources:
        raise TonegateError(f"'{CORRECTIONS}' is the name of {paths.labels}. Rename your source.")
    ledger: Ledger = {"sample": sample, "sources": {}}
    tables: list[pd.DataFrame] = []
    unreadable: list[Fault] = []
    faults_path(task.name).unlink(missing_ok=True)
    for name, source in all_sources(task).items():
        if sample and name in task.sources and not is_own_path(source.path):
            source = source.model_copy(update=_SAMPLE_CREDIT)
        read = []
        for file in files[name]:
            try:
                read.append(read_source_file(file, source, task, partial=name not in task.sources))
            except TonegateError as error:
                problem = str(error).removeprefix(str(file)).lstrip(": ")
                unreadable.append(Fault(name_as_text(file.as_posix()), problem))
        if read:
            tables.append(_as_source(name, source, read, files[name], ledger))
        elif not files[name] and name in task.sources:
            if not source.optional:
                raise _missing(name, source, sample)
            print(f"{task.name}: the optional source '{name}' has no file {source.path}")
            ledger.setdefault("missing", []).append(name)
    if unreadable:
        # Bad cells are for the validate stage, but this run will not get there.
        raise failure(task, unreadable + [f for own in tables for f in label_faults(own, task)])
    if not any(entry["role"] == "split" for entry in ledger["sources"].values()):
        raise TonegateError(f"No source of '{task.name}' with the role 'split' has a file.")
    rows = pd.concat(tables, ignore_index=True)
    rows = drop(rows, np.array(are_forgotten(rows["text"]), bool), "forgotten", ledger)
    rows = rows.fillna(dict.fromkeys(rows.filter(regex="^slice_"), ""))
    rows[label_columns(task.kept_labels)] = np.float32("nan")
    write_rows(paths.ingested, rows, ledger)
    _student_rows(task).to_parquet(paths.ingested / STUDENT_ROWS, index=False)
    print(f"{task.name}: {len(rows):,} rows of {'the sample' if sample else 'real data'}")


def read_source_file(path: Path, source: Source, task: Task, partial: bool) -> pd.DataFrame:
    """Every row of the file. With `partial`, a label that has no column is unknown."""
    read = source_format(source).read
    with naming(path):
        table, source = read(path, source)
        rows, names = text_rows(path, table, source), label_columns(task.labels)
        if source.role == "unlabelled":
            rows[names], rows[FAULT] = np.full((len(rows), len(names)), np.nan, np.float32), ""
        elif partial and path.suffix.lower() == ".txt" and list(table.columns) == ["text"]:
            print(printable(f"Skipped {path.as_posix()}: it is plain text, with no labels."))
            rows[names], rows[FAULT] = np.float32("nan"), ""
        else:
            for column in unread_label_columns(table, task.labels) if partial else []:
                print(printable(f"{path.as_posix()}: '{column}' is not a label, and is not read."))
            rows[names], rows[FAULT] = label_values(table, source, task.labels, task.kind, partial)
            if (is_bad := rows[FAULT] != "").any():
                rows.loc[is_bad, FAULT] = bad_cells(table[is_bad], source, task, partial)
            if partial:
                refuse_filled_down(table, rows[names])
        is_unmarked = ~(rows[names] >= 0.5).any(axis=1)
        for label, value in source.assume.items():
            rows[f"assumed_{label}"] = is_unmarked & rows[f"label_{label}"].isna()
            rows.loc[rows[f"assumed_{label}"], f"label_{label}"] = np.float32(value)
        rows["language"] = source.language or task.language
        if source.language_column:
            cells = table[require_column(table.columns, source.language_column)].str.strip()
            rows["language"] = cells.where(cells != "", rows["language"])
        rows["held_out"] = False
        for column, values in source.hold_out.items():
            cells = table[require_column(table.columns, column)].str.strip()
            rows["held_out"] |= cells.isin(values)
    return rows


def _as_source(
    name: str, source: Source, read: list[pd.DataFrame], files: list[Path], ledger: Ledger
) -> pd.DataFrame:
    rows = pd.concat(read, ignore_index=True)
    role = "correction" if name == CORRECTIONS else source.role
    rows.insert(0, "source", name)
    rows.insert(1, "role", role)
    roles = {name: role}
    if (held_out := rows.pop("held_out")).any():
        rows.loc[held_out, ["source", "role"]] = [f"{name}-unseen", "test"]
        roles[f"{name}-unseen"] = "test"
    checksums = {path.as_posix(): file_checksum(path) for path in opened_files(source, files)}
    for own, own_role in roles.items():
        ledger["sources"][own] = {
            "role": own_role,
            "read": int((rows["source"] == own).sum()),
            "dropped": {},
            "files": checksums,
            "labelled_by": source.labelled_by,
            "terms": source.terms,
        }
    if role != "unlabelled":
        rows = drop(rows, ~has_label(rows) & (rows[FAULT] == ""), "no label", ledger)
    for rule in source.ignore:
        rows = drop(rows, _ignored(rows, rule), "ignored", ledger)
    return rows


def _student_rows(task: Task) -> pd.DataFrame:
    tables = [pd.DataFrame({"text": [], "role": []}, dtype="str")]
    for source, path in student_files(task):
        texts_only = source.model_copy(update={"role": "unlabelled", "assume": {}})
        rows = read_source_file(path, texts_only, task, partial=True)
        rows = rows[~np.array(are_forgotten(rows["text"]), bool)]
        tables.append(rows[["text"]].assign(role=np.where(rows["held_out"], "test", source.role)))
    return pd.concat(tables, ignore_index=True)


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
