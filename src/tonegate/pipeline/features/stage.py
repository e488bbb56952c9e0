"""The features stage: token windows, teachers' logits, and the frozen encoder's output."""

import gc
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tonegate.common.workspace import TaskPaths
from tonegate.pipeline.features.augment import buried_copies, disguised_copies
from tonegate.pipeline.features.frozen import frozen_features
from tonegate.pipeline.prepare.rows import read_rows
from tonegate.pipeline.settings.task import Params, Task
from tonegate.runtime.bundle import read_windower
from tonegate.runtime.classifier import probabilities
from tonegate.runtime.windows import Integers, Windower, Windows
from tonegate.tables.labelled import label_matrix


def features(task: Task, params: Params) -> None:
    paths = TaskPaths(task.name)
    training, validation = (read_rows(paths.split, part) for part in ("train", "validation"))
    labels, taught = label_matrix(training, task.labels), _teacher_logits(training, task, params)
    strongest = np.fmax(labels, probabilities(taught, task.kind))
    has_target = ~np.isnan(strongest).all(axis=1)
    training, taught, strongest = training[has_target], taught[has_target], strongest[has_target]
    texts = training["text"].tolist()
    disguised, disguised_texts = disguised_copies(texts, task.augment)
    buried, buried_texts = buried_copies(texts, strongest, task.augment)
    repeats = training["source"].map({name: s.repeat for name, s in task.sources.items()})
    repeated = np.repeat(np.arange(len(texts)), repeats.fillna(1).to_numpy(int) - 1).tolist()
    origins = [*range(len(texts)), *disguised, *buried, *repeated]
    copies = disguised_texts + buried_texts + [texts[row] for row in repeated]
    described = pd.concat([training.drop(columns="text").iloc[origins], validation])
    windower = read_windower(paths.vectors)
    # Each full collection would walk these long lists, so time would grow faster than the rows.
    gc.disable()
    try:
        windows = windower.cut(texts + copies + validation["text"].tolist())
    finally:
        gc.enable()
    position = np.arange(len(described))
    paths.features.mkdir(parents=True, exist_ok=True)
    arrays = {
        "labels": label_matrix(described, task.labels),
        "teacher": np.pad(taught[origins], ((0, len(validation)), (0, 0)), constant_values=np.nan),
        "is_copy": (position >= len(texts)) & (position < len(origins)),
        "is_validation": position >= len(origins),
        "frozen_ends": _write_frozen(
            paths.features / "frozen.npy", windows, windower, task, params
        ),
        **vars(windows),
    }
    for name, array in arrays.items():
        np.save(paths.features / f"{name}.npy", array)


def _teacher_logits(rows: pd.DataFrame, task: Task, params: Params) -> NDArray[np.float32]:
    labels = label_matrix(rows, task.labels)
    if task.teacher is None:
        return np.full_like(labels, np.nan)
    from tonegate.pipeline.features.teachers import teacher_logits

    logits = teacher_logits(rows["text"].tolist(), task.teacher, task, params)
    # Corrections are no source of the task's, so the user's last word is never softened.
    is_taught = rows["source"].isin([name for name, s in task.sources.items() if s.taught])
    logits[~is_taught.to_numpy()[:, None] & ~np.isnan(labels)] = np.nan
    return logits


def _write_frozen(
    path: Path, windows: Windows, windower: Windower, task: Task, params: Params
) -> Integers:
    """Returns the row at which each window's features end."""
    if task.architecture.frozen is None:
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
