"""The train stage: fits a network, and ends in its weights."""

import hashlib
import shutil
from dataclasses import asdict

import pandas as pd
from safetensors.torch import save

from tonegate.common.files import write_json
from tonegate.common.workspace import SETTINGS, TaskPaths
from tonegate.pipeline.features.cache import code_checksums
from tonegate.pipeline.features.device import best_device
from tonegate.pipeline.features.snapshot import Snapshot
from tonegate.pipeline.networks.blueprint import BLUEPRINT, WEIGHTS
from tonegate.pipeline.settings.task import Params, Task
from tonegate.pipeline.training.batches import BatchLoader
from tonegate.pipeline.training.classical import ClassicalFitter
from tonegate.pipeline.training.loop import Trainer
from tonegate.pipeline.training.memory import keep_freed_memory
from tonegate.pipeline.training.start import starting_network
from tonegate.runtime.bundle import file_checksum, read_windower


def train(task: Task, params: Params) -> None:
    keep_freed_memory()
    paths = TaskPaths(task.name)
    windower, snapshot = read_windower(paths.vectors), Snapshot.load(paths.features)
    loader = BatchLoader(snapshot, windower, best_device(), task.train.max_windows)
    network, blueprint = starting_network(task, windower)
    fitter = ClassicalFitter if task.architecture.is_classical else Trainer
    checkpoint = paths.checkpoints / f"{_fingerprint(task)}.pt"
    history = fitter(network, loader, pd.read_parquet(paths.smote), task).fit(checkpoint)
    history["rows"] = {
        "train": int((~snapshot.is_copy[loader.training]).sum()),
        "validation": len(loader.validation),
    }
    # These name a tensor once, however many layers share it.
    tensors = dict([*network.named_parameters(), *network.named_buffers()])
    write_json(paths.weights / BLUEPRINT, asdict(blueprint))
    content = save({name: own.detach().cpu().contiguous() for name, own in tensors.items()})
    (paths.weights / WEIGHTS).write_bytes(content)
    write_json(paths.history, history)
    shutil.rmtree(paths.checkpoints, ignore_errors=True)


def _fingerprint(task: Task) -> str:
    """A checkpoint is resumed only by the same data, settings and code."""
    paths = TaskPaths(task.name)
    data = sorted([*paths.features.iterdir(), *paths.vectors.iterdir(), paths.smote])
    checksums = [*map(file_checksum, [SETTINGS / task.name / "train.json", *data])]
    checksums += code_checksums(["pipeline/networks/*.py", "pipeline/training/*.py"])
    return hashlib.sha256("".join(checksums).encode()).hexdigest()[:16]
