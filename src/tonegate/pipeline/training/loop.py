"""The one training loop: seeded, stopped early, and resumable within an epoch."""

import io
import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from tqdm import tqdm

from tonegate.common.files import replacing
from tonegate.pipeline.networks.blueprint import Network
from tonegate.pipeline.settings.task import Task, Training
from tonegate.pipeline.training.batches import Batch, BatchLoader
from tonegate.pipeline.training.fitter import Fitter
from tonegate.pipeline.training.losses import focal_loss, rare_label_weights
from tonegate.pipeline.training.memory import release_freed_memory
from tonegate.runtime.errors import TonegateError

_WARM_UP = 0.06
_CHECKPOINT_SECONDS = 120
# Synthetic examples join every few steps, since a pass over a handful costs as much as a batch.
_PAIRS_A_STEP = 8


class Trainer(Fitter):
    def __init__(
        self, network: Network, loader: BatchLoader, pairs: pd.DataFrame, task: Task
    ) -> None:
        super().__init__(network, loader, pairs, task)
        targets = torch.from_numpy(loader.snapshot.targets[loader.training]).to(loader.device)
        self.label_weights = rare_label_weights(targets, task.train.rare_label_weight)
        # A base's other outputs are to stay as they are.
        self.label_weights[len(task.labels) :] = 1
        self._is_new, self._rates = task.base is None, targets.nanmean(dim=0)
        self.trainable = {n: p for n, p in network.named_parameters() if p.requires_grad}
        self.optimiser = _optimiser(network, task.train)
        steps = math.ceil(len(loader.training) / task.train.batch_size)
        self.fewest_epochs = max(1, math.ceil(task.train.min_steps / steps))
        self.epochs, self.patience = max(task.train.epochs, self.fewest_epochs), task.train.patience

    def fit(self, checkpoint: Path) -> dict[str, Any]:
        """Leaves the network at its best epoch, and returns the history."""
        # `step` and `loss` are those of the epoch that is under way.
        state: dict[str, Any] = {"epochs": [], "best_epoch": 0, "step": 0, "loss": 0.0}
        if checkpoint.is_file():
            state = torch.load(checkpoint, self.loader.device, weights_only=True)
            self._restore(state.pop("weights"))
            self.optimiser.load_state_dict(state.pop("optimiser"))
            print(f"Resuming at step {state['step']} of epoch {len(state['epochs']) + 1}")
        elif self._is_new:
            self._start_at_base_rates()
        epochs, saved = state["epochs"], time.monotonic()
        while len(epochs) < min(self.epochs, state["best_epoch"] + self.patience):
            epoch = len(epochs) + 1
            for loss in self._steps(epoch, state["step"]):
                state.update(step=state["step"] + 1, loss=state["loss"] + loss)
                if time.monotonic() - saved >= _CHECKPOINT_SECONDS:
                    self._save(state, checkpoint)
                    release_freed_memory()
                    saved = time.monotonic()
            loss = state["loss"] / (len(self.loader.training) + len(self.pairs))
            epochs.append({"epoch": epoch, "loss": loss, **self._validate()})
            print(", ".join(f"{name} {value:.5g}" for name, value in epochs[-1].items()))
            state.update(step=0, loss=0.0)
            # A few validation rows could prefer a network that has hardly begun.
            rivals = epochs[self.fewest_epochs - 1 :]
            if all(epochs[-1]["validation_auc"] >= past["validation_auc"] for past in rivals):
                state["best_epoch"] = epoch
                state["best"] = {name: own.detach().clone() for name, own in self.trainable.items()}
        self._restore(state["best"])
        return {"epochs": epochs, "best_epoch": state["best_epoch"]}

    def _start_at_base_rates(self) -> None:
        """A network that has to learn them first can stall for most of a small task's steps."""
        rates = self._rates.nan_to_num(0.5).clamp(1e-3, 1 - 1e-3)
        logits = rates.logit() if self.kind == "multi_label" else rates.log()
        self.network.head[-1].get_parameter("bias").data.copy_(logits)

    def _save(self, state: dict[str, Any], checkpoint: Path) -> None:
        whole = {**state, "weights": self.trainable, "optimiser": self.optimiser.state_dict()}
        # In memory first: torch reports a full disk as a RuntimeError that does not name it.
        torch.save(whole, content := io.BytesIO())
        with replacing(checkpoint) as partial:
            partial.write_bytes(content.getbuffer())

    def _restore(self, trained: dict[str, Tensor]) -> None:
        for name, parameter in self.trainable.items():
            parameter.data.copy_(trained[name])

    def _steps(self, epoch: int, first: int) -> Iterator[float]:
        """Trains from the epoch's step `first` on, and yields each step's loss."""
        # Seeded by epoch and step, so that a resumed run equals an unbroken one.
        random = np.random.default_rng([self.settings.seed, epoch])
        batches = self.loader.shuffled(self.settings.batch_size, random)
        seeds = random.integers(2**32, size=len(batches))
        parts = max(1, min(len(batches), len(self.pairs) // _PAIRS_A_STEP))
        pairs = np.array_split(random.permutation(len(self.pairs)), parts)
        pairs_at = dict(zip(random.permutation(len(batches)).tolist(), pairs, strict=False))
        self.network.train()
        for step in tqdm(range(first, len(batches)), desc=f"epoch {epoch}/{self.epochs}", delay=2):
            torch.manual_seed(int(seeds[step]))
            progress = (epoch - 1 + (step + 0.5) / len(batches)) / self.epochs
            pace = min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
            for group in self.optimiser.param_groups:
                group["lr"] = group["peak_rate"] * pace
            loss = self.real_loss(self.loader.batch(batches[step]))
            if step in pairs_at and len(self.pairs):
                loss = loss + self._synthetic_loss(self.pairs.iloc[pairs_at[step]])
            if not loss.isfinite():
                raise TonegateError("Training diverged. Lower train.learning_rate.")
            self.optimiser.zero_grad()
            (loss / self.settings.batch_size).backward()
            torch.nn.utils.clip_grad_norm_(self.trainable.values(), 1.0, foreach=True)
            self.optimiser.step()
            yield loss.item()

    def real_loss(self, batch: Batch) -> Tensor:
        return self._loss(self._logits(batch) + batch.offsets, batch.targets, batch.weights)

    def _synthetic_loss(self, pairs: pd.DataFrame) -> Tensor:
        """SMOTE: each pair's live representations and targets, mixed by the pair's weight."""
        batch = self.loader.batch(np.concatenate([pairs["row"], pairs["neighbour"]]))
        share = torch.tensor(pairs["weight"].to_numpy()[:, None], device=self.loader.device)
        represented, targets, offsets = (
            both[: len(pairs)].lerp(both[len(pairs) :], share)
            for both in (self._represent(batch), batch.targets, batch.offsets)
        )
        # A label that either row lacks is unknown in the mix.
        weights = torch.minimum(*batch.weights.chunk(2))
        return self._loss(self.network.head(represented) + offsets, targets, weights)

    def _loss(self, logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        gamma = self.settings.focal_gamma
        return focal_loss(logits, targets, weights, self.kind, gamma, self.label_weights).sum()


def _optimiser(network: Network, settings: Training) -> torch.optim.AdamW:
    tables = (part.weight for part in network.modules() if isinstance(part, torch.nn.Embedding))
    rates: dict[Tensor, float] = {
        **dict.fromkeys(network.parameters(), settings.learning_rate),
        **dict.fromkeys(tables, settings.table_learning_rate),
        **dict.fromkeys(network.encoder_parameters(), settings.encoder_learning_rate),
    }
    groups = [
        {"peak_rate": rate, "params": [p for p in rates if rates[p] == rate and p.requires_grad]}
        for rate in dict.fromkeys(rates.values())
    ]
    return torch.optim.AdamW(groups, weight_decay=settings.weight_decay, fused=True)
