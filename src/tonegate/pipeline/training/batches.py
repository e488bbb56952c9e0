"""Batches of examples from the feature snapshot."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tonegate.pipeline.features.snapshot import Snapshot
from tonegate.runtime.windows import Integers, Windower

_BATCHES_SORTED_TOGETHER = 32


@dataclass(frozen=True)
class Batch:
    """`ids`, `frozen` and `owners` have a row a window; `owners` points into the others."""

    ids: Tensor
    frozen: Tensor | None
    owners: Tensor
    # (examples, labels)
    targets: Tensor
    weights: Tensor
    offsets: Tensor


class BatchLoader:
    def __init__(
        self, snapshot: Snapshot, windower: Windower, device: torch.device, max_windows: int
    ) -> None:
        self.snapshot, self.windower, self.device = snapshot, windower, device
        # A text can be made of characters that the tokenizer discards.
        has_tokens = snapshot.window_counts > 0
        self.training = np.flatnonzero(has_tokens & ~snapshot.is_validation)
        self.validation = np.flatnonzero(has_tokens & snapshot.is_validation)
        counts = snapshot.window_counts
        self._windows = np.where(snapshot.is_validation, counts, counts.clip(max=max_windows))
        # The windows of one text are equally long.
        self._lengths = np.zeros(len(counts))
        self._lengths[snapshot.owners] = snapshot.lengths

    def shuffled(self, size: int, random: np.random.Generator) -> list[Integers]:
        """Training rows in random batches of like length, so that little is padding."""
        order, span = random.permutation(self.training), size * _BATCHES_SORTED_TOGETHER
        pools = map(self.by_length, np.split(order, range(span, len(order), span)))
        batches = [rows for pool in pools for rows in np.split(pool, range(size, len(pool), size))]
        return [batches[index] for index in random.permutation(len(batches))]

    def validation_batches(self, size: int) -> list[Integers]:
        """Validation reads every window, so a batch is `size` windows and not `size` rows."""
        ordered = self.by_length(self.validation)
        groups = self.snapshot.window_counts[ordered].cumsum() // size
        return np.split(ordered, np.flatnonzero(np.diff(groups)) + 1)

    def by_length(self, rows: Integers) -> Integers:
        return rows[np.argsort(self._lengths[rows], kind="stable")]

    def batch(self, rows: Integers) -> Batch:
        snapshot = self.snapshot
        counts = self._windows[rows]
        owners = np.repeat(np.arange(len(rows)), counts)
        ranks = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
        windows = snapshot.first_windows[rows][owners] + ranks
        frozen = None
        if len(snapshot.frozen):
            cached = [torch.tensor(snapshot.frozen_of(window)) for window in windows]
            frozen = torch.nn.utils.rnn.pad_sequence(cached, batch_first=True)
            frozen = frozen.to(self.device, torch.float32)
        return Batch(
            torch.from_numpy(self.windower.pad(snapshot.windows, windows)).to(self.device),
            frozen,
            torch.from_numpy(owners).to(self.device),
            torch.from_numpy(np.nan_to_num(snapshot.targets[rows])).to(self.device),
            torch.from_numpy(snapshot.weights[rows]).to(self.device),
            torch.from_numpy(snapshot.offsets[rows]).to(self.device),
        )
