"""What is wrong in a task's files, all at once, so that one pass can correct it."""

import difflib
import json
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from tonegate.pipeline.settings.task import Task
from tonegate.runtime.errors import TonegateError
from tonegate.tables.columns import find_column, fold
from tonegate.tables.label_columns import LabelColumns
from tonegate.tables.label_values import label_values
from tonegate.tables.labelled import FAULT
from tonegate.tables.spreadsheet import write_table

# Errors reach logs, which must hold no comment. A longer cell could be one.
_QUOTED_CHARACTERS = 12
_LIKENESS = 0.7
_FILLED_DOWN_ROWS = 50


class Fault(NamedTuple):
    file: str
    problem: str
    row: int | None = None
    column: str = ""
    value: str = ""


def faults_path(task: str) -> Path:
    return Path("reports/faults") / f"{task}.csv"


def bad_cells(table: pd.DataFrame, source: LabelColumns, task: Task, partial: bool) -> list[str]:
    """For each of these faulty rows, its bad cells as JSON, such as {"toxic": "maybe"}."""
    blank = pd.DataFrame("", table.index, table.columns)
    found: list[dict[str, str]] = [{} for _ in table.index]
    for column in table.columns:
        alone = blank.assign(**{column: table[column]})
        _, faults = label_values(alone, source, task.labels, task.kind, partial)
        for cells, value, fault in zip(found, table[column], faults, strict=True):
            cells.update({column: value} if fault else {})
    return list(map(json.dumps, found))


def label_faults(rows: pd.DataFrame, task: Task) -> list[Fault]:
    """From rows whose FAULT is what `bad_cells` gave."""
    problem = (
        "A label's own column takes 1, 0, a share or a blank. A column of names takes "
        f"{', '.join(task.labels)} or none, or what a source's label_map names."
    )
    faults = []
    for file, row, cells in rows.loc[rows[FAULT] != "", ["file", "row", FAULT]].to_numpy():
        own = [Fault(file, problem, row, *cell) for cell in json.loads(cells).items()]
        faults += own or [Fault(file, "A row may have only one class.", row)]
    return faults


def unread_label_columns(table: pd.DataFrame, labels: list[str]) -> list[str]:
    """Columns of yes and no that name no label. One that nearly names a label is refused."""
    missing = {fold(label): label for label in labels if not find_column(table.columns, label)}
    unread = []
    for column, cells in table.items():
        name = fold(str(column))
        if name in {"label", "labels", *map(fold, labels)} or name.startswith(("score_", "input_")):
            continue
        ticks, faults = label_values(
            pd.DataFrame({"ticks": cells.unique()}), LabelColumns(), ["ticks"], "multi_label", False
        )
        if (ticks >= 0).any():
            if close := difflib.get_close_matches(name, missing, 1, _LIKENESS):
                raise TonegateError(
                    f"The column '{column}' is not a label. Did you mean '{missing[close[0]]}'? "
                    f"Rename it so, or to 'input_{column}' if it is not meant as a label."
                )
            unread += [str(column)] if (faults == "").all() else []
    return unread


def refuse_filled_down(table: pd.DataFrame, values: pd.DataFrame) -> None:
    """`label export` picks rows on both sides of a threshold, so one answer cannot fit them all."""
    is_exported = "predicted" in table and table["predicted"].nunique() > 1
    is_uniform = len(values.drop_duplicates()) == 1 and values.notna().any(axis=None)
    if is_exported and is_uniform and len(values) >= _FILLED_DOWN_ROWS:
        raise TonegateError(
            f"All {len(values):,} rows have the same labels, as if one row had been filled down. "
            "If they are right, delete the column 'predicted'."
        )


def failure(task: Task, faults: list[Fault]) -> TonegateError:
    """Lists all the faults in a file, and returns an error that names the first."""
    path = faults_path(task.name)
    table = pd.DataFrame(faults).astype({"row": "Int64"})
    write_table(path, table[["file", "row", "column", "value", "problem"]])
    return TonegateError(f"{describe(faults)} All are in {path.as_posix()}.")


def describe(faults: list[Fault], named: int = 10) -> str:
    """One line. A problem that several places share is told once."""
    places: dict[str, list[str]] = {}
    for fault in faults[:named]:
        place = fault.file if fault.row is None else f"{fault.file} row {fault.row}"
        if fault.column:
            is_short = len(fault.value) <= _QUOTED_CHARACTERS
            place += f", {fault.column}" + f" is '{fault.value}'" * is_short
        places.setdefault(fault.problem, []).append(place)
    told = " ".join(f"{'; '.join(own)}: {problem}" for problem, own in places.items())
    if rest := Counter(fault.file for fault in faults[named:]):
        told += f" {rest.total():,} more are in {', '.join(list(rest)[:named])}."
    return told
