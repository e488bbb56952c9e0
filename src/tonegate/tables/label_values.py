"""Cells that name or tick labels, to values from 0 to 1, or NaN for unknown."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tonegate.runtime.bundle import Kind
from tonegate.runtime.errors import TonegateError
from tonegate.tables.columns import describe_header, find_column, fold, require_column
from tonegate.tables.label_columns import LabelColumns

Values = NDArray[np.float32]

# Stands for a cell that means nothing, until the row is reported.
BAD = -1.0

_YES = ("1", "true", "yes", "y", "x", "positive", "是")
_NO = ("0", "false", "no", "n", "negative", "否")
_TICKS = {"": np.nan, **dict.fromkeys(_YES, 1.0), **dict.fromkeys(_NO, 0.0)}


def label_values(
    table: pd.DataFrame, source: LabelColumns, labels: Sequence[str], kind: Kind, partial: bool
) -> tuple[Values, "pd.Series[str]"]:
    """A column a label, and for each row what is wrong with it, or "".

    With `partial`, a label that has no column is unknown.
    """
    known = list(labels) if source.labels is None else source.labels
    headers = {label: source.columns.get(label, label) for label in known}
    own = {label: find_column(table.columns, header) for label, header in headers.items()}
    named = source.label_column
    if named is None and known and not source.columns and not any(own.values()):
        named = find_column(table.columns, "label") or find_column(table.columns, "labels")
        if named is None:
            raise TonegateError(
                f"No column holds labels. {describe_header(table.columns)} Add a column named "
                f"'label', or one for each of {', '.join(known)}; or name yours: "
                "label_column for a source, --label-column for `evaluate`."
            )
    values = np.full((len(table), len(labels)), np.nan, np.float32)
    faults = pd.Series("", table.index, "str")
    if named is not None:
        cells = table[require_column(table.columns, named)]
        codes, distinct = pd.factorize(cells)
        meanings = _meanings(source, labels)
        parsed = [_named(cell, meanings, labels) for cell in distinct]
        values = np.array(parsed, np.float32).reshape(-1, len(labels))[codes]
        faults = _note(faults, cells, values[:, 0] == BAD)
        if source.labels is None and (mapped := set(filter(None, source.label_map.values()))):
            # {hateful: toxic} says nothing about threats, unless some cell names them.
            named_in_cells = compress(labels, (values == 1).any(axis=0))
            known = [*mapped, *named_in_cells]
        if kind == "multi_label":
            values[:, [label not in known for label in labels]] = np.nan
    else:
        for label in known:
            if own[label] or label in source.columns or not (partial or source.columns):
                cells = table[require_column(table.columns, headers[label])]
                ticks = cells.map({cell: _tick(cell, kind) for cell in cells.unique()})
                values[:, labels.index(label)] = ticks
                faults = _note(faults, cells, ticks.to_numpy() == BAD)
    if kind == "multi_class":
        chosen = (values == 1).sum(axis=1, keepdims=True)
        faults = faults.mask(chosen[:, 0] > 1, "more than one class")
        values = np.where(chosen == 1, values == 1, np.nan).astype(np.float32)
    values[(faults != "").to_numpy()] = np.nan
    return values, faults


def _tick(cell: str, kind: Kind) -> float:
    """Yes, no, a blank, or a share of raters such as 0.67, 0,67 or 67%."""
    if (key := _key(cell)) in _TICKS:
        return _TICKS[key]
    share = re.fullmatch(
        r"(0?[.,]\d+|\d(?:[.,]\d+)?[eE]-0*[1-9]\d*)|(100|\d\d?(?:[.,]\d+)?) ?%", cell.strip()
    )
    if not share or kind == "multi_class":
        return BAD
    return float((share[1] or share[2]).replace(",", ".")) / (100 if share[2] else 1)


def _key(cell: object) -> str:
    text = unicodedata.normalize("NFKC", str(cell)).strip()
    if number := re.fullmatch(r"(-?\d+)(?:[.,]0+)?(?:[eE]\+?0+)?", text):
        return number[1]
    return fold(text)


def _meanings(source: LabelColumns, labels: Sequence[str]) -> dict[str, str | None]:
    meanings: dict[str, str | None] = {"none": None}
    if len(known := source.labels or labels) == 1:
        meanings |= {**dict.fromkeys(_NO), **dict.fromkeys(_YES, known[0])}
    mapped = {_key(value): label for value, label in source.label_map.items()}
    for ticks in (("1", "true", "yes"), ("0", "false", "no")):
        if ticks[0] in mapped:
            meanings |= dict.fromkeys(ticks, mapped[ticks[0]])
    return meanings | {_key(label): label for label in labels} | mapped


def _named(cell: str, meanings: dict[str, str | None], labels: Sequence[str]) -> list[float]:
    whole = _key(cell)
    names = (
        [whole] if whole in meanings else list(filter(None, map(_key, re.split("[,;|，]", cell))))
    )
    if not names or not all(name in meanings for name in names):
        return [BAD if names else np.nan] * len(labels)
    chosen = {meanings[name] for name in names}
    return [float(label in chosen) for label in labels]


def _note(
    faults: "pd.Series[str]", cells: "pd.Series[str]", bad: NDArray[np.bool_]
) -> "pd.Series[str]":
    return faults.mask(bad, f"{cells.name} is '" + cells.str[:30] + "'") if bad.any() else faults
