"""CoGate's central idea, measured: which examples the fused embeddings' gradient comes from."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tonegate.common.workspace import TaskPaths
from tonegate.pipeline.features.bundle_weights import restore_network
from tonegate.pipeline.features.snapshot import Snapshot
from tonegate.pipeline.settings.task import Task
from tonegate.pipeline.training.batches import BatchLoader
from tonegate.pipeline.training.loop import Trainer
from tonegate.runtime.bundle import read_windower

_ROWS_OF_A_KIND = 500
_BATCH_ROWS = 32


def gradient_lengths(task: Task, rare_labels: list[str]) -> pd.DataFrame:
    """For a sample of training rows, the length of the loss's gradient just before the gate.

    The network is the trained one, without dropout. Rare rows are sampled apart from the others, so
    each row says how many it `stands_for`.
    """
    paths = TaskPaths(task.name)
    snapshot = Snapshot.load(paths.features)
    # CUDA's LSTM has no backward pass without dropout's training mode.
    loader = BatchLoader(
        snapshot, read_windower(paths.vectors), torch.device("cpu"), task.train.max_windows
    )
    trainer = Trainer(restore_network(paths.bundle), loader, pd.DataFrame(), task)
    real = np.random.default_rng(0).permutation(loader.training)
    real = real[~snapshot.is_copy[real]]
    columns = [task.labels.index(label) for label in rare_labels]
    everyone = pd.DataFrame(
        {"key": real, "is_rare": (snapshot.targets[real][:, columns] > 0.5).any(1)}
    )
    table = everyone.groupby("is_rare").head(_ROWS_OF_A_KIND)
    sampled = table["is_rare"].value_counts()
    table["stands_for"] = table["is_rare"].map(everyone["is_rare"].value_counts() / sampled)
    table = table.set_index("key").loc[loader.by_length(table["key"].to_numpy())].reset_index()
    fused: list[Tensor] = []
    gated = trainer.network.get_submodule("gated")
    gated.register_forward_pre_hook(lambda _, inputs: fused.append(inputs[0]))
    lengths = []
    for start in range(0, len(table), _BATCH_ROWS):
        batch = loader.batch(table["key"].to_numpy()[start : start + _BATCH_ROWS])
        (gradient,) = torch.autograd.grad(trainer.real_loss(batch), fused.pop())
        squares = gradient.float().square().sum(dim=(1, 2))
        lengths += np.sqrt(np.bincount(batch.owners, squares)).tolist()
    return table.assign(length=lengths)
