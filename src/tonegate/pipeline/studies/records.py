"""What a study keeps of a run: a table for each set of rows, from which its figures follow."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from tonegate.evaluation.figures import Meter, Outcomes
from tonegate.evaluation.metrics import Array, ratio
from tonegate.evaluation.scores import score_columns, score_matrix
from tonegate.pipeline.settings.task import Task
from tonegate.tables.labelled import label_columns, label_matrix

METRICS = "metrics.json"
# The two sets of rows that are no source's. Every table has a `key`, by which runs are paired.
TIMING = "timing"
GRADIENTS = "gradients"

Measure = Callable[[Array], dict[str, float]]


def outcome_table(keys: Array, outcomes: Outcomes) -> pd.DataFrame:
    labels = outcomes.labels
    names = [*label_columns(labels), *score_columns(labels), *_flag_columns(labels)]
    values = [*outcomes.truth.T, *outcomes.scores.T, *outcomes.flags.T]
    return pd.DataFrame({"key": keys, **dict(zip(names, values, strict=True))})


def measure_of(rows: str, table: pd.DataFrame, task: Task) -> Measure:
    """From the rows' weights to each figure: milliseconds, or percent."""
    if rows == TIMING:
        times = table["milliseconds"].to_numpy()
        return lambda weights: {"milliseconds": ratio(weights @ times, weights.sum())}
    if rows == GRADIENTS:
        is_rare, stands_for = table["is_rare"].to_numpy(), table["stands_for"].to_numpy()
        parts = {"rare_share": stands_for * table["length"].to_numpy(), "rare_rows": stands_for}
        return lambda weights: {
            name: 100 * ratio(weights @ (part * is_rare), weights @ part)
            for name, part in parts.items()
        }
    labels = task.labels
    flags = np.asarray(table[_flag_columns(labels)])
    outcomes = Outcomes(labels, label_matrix(table, labels), score_matrix(table, labels), flags)
    meter = Meter(outcomes, task.evaluate.two_class)
    return lambda weights: {
        ".".join(filter(None, name)): 100 * value for name, value in meter(weights).items()
    }


def _flag_columns(labels: Sequence[str]) -> list[str]:
    return [f"flag_{label}" for label in labels]
