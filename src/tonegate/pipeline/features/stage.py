"""The features stage: token windows, targets, and the frozen encoder's output."""

import gc
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from tonegate.common.workspace import TaskPaths
from tonegate.pipeline.features.augment import altered_copies
from tonegate.pipeline.features.cells import Cells, merge_cells, source_offsets
from tonegate.pipeline.features.frozen import frozen_features
from tonegate.pipeline.prepare.rows import read_fitted
from tonegate.pipeline.settings.task import Params, Task
from tonegate.runtime.bundle import read_windower
from tonegate.runtime.windows import Integers, Windower, Windows
from tonegate.tables.labelled import label_columns, label_matrix

_MOST_CORRECTION_REPEATS = 10


def features(task: Task, params: Params) -> None:
    paths = TaskPaths(task.name)
    training, validation = (read_fitted(paths.fitted, part) for part in ("train", "validation"))
    # An example is a distinct text, whichever sources hold it.
    training["example"] = pd.factorize(training["text_id"])[0]
    texts = training.drop_duplicates("example")["text"].tolist()
    cells = [*_source_cells(training, task), *_teacher_cells(training, texts, task, params)]
    targets = merge_cells(cells, len(texts), len(task.outputs))
    real = np.flatnonzero(targets.weights.any(axis=1))
    repeated = np.repeat(real, _repeats(training, task)[real] - 1)
    altered, copies = altered_copies([texts[i] for i in real], targets.values[real], task.augment)
    origins = np.concatenate([real, repeated, real[altered]])
    texts = [texts[i] for i in (*real, *repeated)] + copies + validation["text"].tolist()
    windower = read_windower(paths.vectors)
    # Each full collection would walk these long lists, so time would grow faster than the rows.
    gc.disable()
    try:
        windows = windower.cut(texts)
    finally:
        gc.enable()
    truth, position = label_matrix(validation, task.outputs), np.arange(len(texts))
    paths.features.mkdir(parents=True, exist_ok=True)
    arrays = {
        "targets": np.concatenate([targets.values[origins], truth]),
        "weights": np.concatenate([targets.weights[origins], ~np.isnan(truth)]),
        "offsets": np.concatenate([targets.offsets[origins], np.zeros_like(truth)]),
        "is_copy": (position >= len(real)) & (position < len(origins)),
        "is_validation": position >= len(origins),
        "frozen_ends": _write_frozen(
            paths.features / "frozen.npy", windows, windower, task, params
        ),
        **vars(windows),
    }
    for name, array in arrays.items():
        np.save(paths.features / f"{name}.npy", array)


def _repeats(rows: pd.DataFrame, task: Task) -> Integers:
    """How often an epoch sees each example."""
    repeats = rows["source"].map({name: s.repeat for name, s in task.sources.items()}).fillna(1)
    # A few corrections are repeated, or the many other rows would outvote them.
    is_correction = rows["role"] == "correction"
    enough = (~is_correction).sum() // (3 * is_correction.sum() or 1)
    repeats[is_correction] = np.clip(enough, 1, _MOST_CORRECTION_REPEATS)
    return np.asarray(repeats.groupby(rows["example"]).max(), np.int64)


def _source_cells(rows: pd.DataFrame, task: Task) -> Iterator[Cells]:
    # Corrections get no offset: how they differ from the rest is what they are there to teach.
    sampled = rows[rows["role"] != "correction"]
    offsets = source_offsets(sampled[label_columns(task.outputs)], sampled["source"], task.kind)
    for name, own in rows.groupby("source", sort=False):
        yield Cells(
            own["example"].to_numpy(),
            label_matrix(own, task.outputs),
            task.sources[name].weight if name in task.sources else 1.0,
            offsets.loc[name].to_numpy() if name in offsets.index else 0.0,
        )


def _teacher_cells(
    rows: pd.DataFrame, texts: list[str], task: Task, params: Params
) -> Iterator[Cells]:
    if not task.teachers:
        return
    from tonegate.pipeline.features.teachers import teacher_values, teacher_weight

    # Corrections are no source of the task's, so the user's last word is never softened.
    firm = rows[~rows["source"].isin([name for name, s in task.sources.items() if s.taught])]
    is_firm = np.zeros((len(texts), len(task.outputs)), bool)
    np.logical_or.at(is_firm, firm["example"], ~np.isnan(label_matrix(firm, task.outputs)))
    for teacher in task.teachers:
        own = rows if teacher.sources is None else rows[rows["source"].isin(teacher.sources)]
        examples = own["example"].unique()
        values = teacher_values([texts[i] for i in examples], teacher, task, params)
        values[is_firm[examples]] = np.nan
        # Taught rows must not outweigh the rows that it skips, such as corrections.
        yield Cells(examples, values, teacher_weight(teacher, task), limit=1)


def _write_frozen(
    path: Path, windows: Windows, windower: Windower, task: Task, params: Params
) -> Integers:
    """Returns the row at which each window's features end."""
    if task.architecture.cached is None:
        np.save(path, np.empty((0, 0), np.float16))
        return np.empty(0, np.int64)
    cache, keys = frozen_features(windows, windower, task, params)
    ends = np.cumsum(list(map(cache.rows, keys)), dtype=np.int64)
    shape = (int(ends[-1]), cache[keys[0]].shape[1])
    # Streamed, since token vectors can outgrow memory.
    with path.open("wb") as file:
        header = {"descr": "<f2", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(cache[key].tobytes() for key in keys)
    return ends
