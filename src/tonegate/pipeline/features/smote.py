"""The smote stage. Its output is pairs of rows, which training mixes inside the network."""

from typing import Any

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from numpy.typing import NDArray

from tonegate.common.files import replacing
from tonegate.common.workspace import TaskPaths
from tonegate.pipeline.features.snapshot import Snapshot
from tonegate.pipeline.settings.task import Params, Task
from tonegate.runtime.windows import Integers

_COLUMNS = {"label": "str", "row": "int64", "neighbour": "int64", "weight": "float32"}


class _PairRecorder(SMOTE):  # type: ignore[misc]
    """SMOTE that keeps which rows it mixed, which `fit_resample` does not return."""

    def _generate_samples(self, *arguments: Any, **keywords: Any) -> Any:
        _, _, neighbours, rows, ranks, steps, *_ = arguments
        self.pairs_ = rows, neighbours[rows, ranks], steps.ravel()
        return super()._generate_samples(*arguments, **keywords)


def smote(task: Task, params: Params) -> None:
    paths = TaskPaths(task.name)
    table = np.load(paths.vectors / "pretrained.npy")
    with replacing(paths.smote) as partial:
        choose_pairs(Snapshot.load(paths.features), table, task).to_parquet(partial, index=False)


def choose_pairs(snapshot: Snapshot, table: NDArray[np.float16], task: Task) -> pd.DataFrame:
    """A synthetic example is (1 - weight) * row + weight * neighbour."""
    is_real = ~snapshot.is_validation & ~snapshot.is_copy
    values = snapshot.targets[:, : len(task.labels)]
    has_label = (values > 0.5) & is_real[:, None]
    counts = has_label.sum(axis=0)
    # A lone label is rare compared with the rows that lack it.
    commonest = counts.max() if len(counts) > 1 else (values[is_real] <= 0.5).sum()
    wanted = int(commonest * task.smote.ratio) if task.smote.enabled else 0
    pairs = [pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)]
    for column in np.flatnonzero(counts < wanted):
        label, needed = task.labels[column], wanted - counts[column]
        # Of a longer text we cannot tell which window carries the label.
        rows = np.flatnonzero(has_label[:, column] & (snapshot.window_counts == 1))
        if len(rows) <= task.smote.neighbours:
            print(
                f"No SMOTE for '{label}': it needs {task.smote.neighbours + 1} training rows that "
                f"fit one window, and has {len(rows)}. Add rows, or lower smote.neighbours."
            )
            continue
        sampler = _PairRecorder(
            sampling_strategy={1: len(rows) + needed},
            k_neighbors=task.smote.neighbours,
            random_state=task.train.seed,
        )
        # SMOTE wants a second class to be there, and never reads it.
        vectors = np.pad(_frozen_vectors(snapshot, table, rows), ((0, 1), (0, 0)))
        sampler.fit_resample(vectors, [1] * len(rows) + [0])
        first, second, weight = sampler.pairs_
        chosen = {"label": label, "row": rows[first], "neighbour": rows[second], "weight": weight}
        pairs.append(pd.DataFrame(chosen).astype(_COLUMNS))
        print(f"SMOTE adds {needed:,} examples to the {counts[column]:,} of '{label}'")
    return pd.concat(pairs, ignore_index=True)


def _frozen_vectors(
    snapshot: Snapshot, table: NDArray[np.float16], rows: Integers
) -> NDArray[np.float32]:
    """The mean of each row's cached features or, with none, of its pretrained token vectors."""
    sequences = (
        snapshot.frozen_of(window) if len(snapshot.frozen) else table[snapshot.windows[window]]
        for window in snapshot.first_windows[rows]
    )
    vectors = np.stack([sequence.mean(axis=0, dtype=np.float32) for sequence in sequences])
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6))
