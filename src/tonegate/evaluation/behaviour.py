"""Behaviour checks: a table of texts, each with a decision that a model must make."""

from pathlib import Path
from typing import TypedDict

import numpy as np
import pandas as pd

from tonegate.runtime.classifier import Classifier
from tonegate.runtime.errors import TonegateError
from tonegate.tables.columns import require_column
from tonegate.tables.label_columns import LabelColumns
from tonegate.tables.label_values import label_values
from tonegate.tables.reading import naming, read_table

_COLUMNS = ["kind", "text", "label", "expected"]


class Passes(TypedDict):
    passed: int
    checks: int


def check_behaviour(classifier: Classifier, path: str | Path | None) -> pd.DataFrame:
    """The file's kind, text, label and expected, with `score` and `passed`. No file, no rows."""
    checks = _read(Path(path), classifier.labels) if path else pd.DataFrame(columns=_COLUMNS)
    verdicts = classifier.judge(checks["text"].tolist())
    columns = np.array([classifier.labels.index(label) for label in checks["label"]], np.intp)
    cells = np.arange(len(checks)), columns
    passed = verdicts.flags[cells] == checks["expected"].to_numpy(bool)
    return checks.assign(score=verdicts.scores[cells], passed=passed)


def passes_by_kind(results: pd.DataFrame) -> dict[str, Passes]:
    return {
        str(kind): Passes(passed=int(group["passed"].sum()), checks=len(group))
        for kind, group in results.groupby("kind", sort=False)
    }


def _read(path: Path, labels: list[str]) -> pd.DataFrame:
    table = read_table(path)
    with naming(path):
        table = pd.DataFrame(
            {name: table[require_column(table.columns, name)] for name in _COLUMNS}
        )
    named, _ = label_values(table, LabelColumns(label_column="label"), labels, "multi_class", False)
    expected, _ = label_values(table, LabelColumns(), ["expected"], "multi_label", False)
    for column, values, allowed in (("label", named, labels), ("expected", expected, ["1", "0"])):
        if len(bad := table.loc[np.isnan(values[:, 0]), column]):
            raise TonegateError(
                f"{path}, row {bad.index[0]}: {column} is '{bad.iloc[0]}'. "
                f"Use one of: {', '.join(allowed)}."
            )
    return table.assign(label=np.take(labels, named.argmax(axis=1)), expected=expected[:, 0] == 1)
