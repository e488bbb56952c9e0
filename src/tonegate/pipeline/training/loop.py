"""The one training loop: seeded, stopped early, and resumable from its last epoch."""

import math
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
from tonegate.pipeline.training.batches import Batch, Batcher
from tonegate.pipeline.training.fitter import Fitter
from tonegate.pipeline.training.losses import distillation_loss, focal_loss, rare_label_weights
from tonegate.runtime.errors import TonegateError

_WARM_UP = 0.06
# Synthetic examples join every few steps, since a pass over a handful costs as much as a batch.
_PAIRS_A_STEP = 8


class Trainer(Fitter):
    def __init__(self, network: Network, batcher: Batcher, pairs: pd.DataFrame, task: Task) -> None:
        super().__init__(network, batcher, pairs, task)
        targets = torch.from_numpy(batcher.snapshot.labels[batcher.training]).to(batcher.device)
        self.label_weights = rare_label_weights(targets, task.train.rare_label_weight)
        self.trainable = {n: p for n, p in network.named_parameters() if p.requires_grad}
        self.optimiser = _optimiser(network, task.train)
        steps = math.ceil(len(batcher.training) / task.train.batch_size)
        self.epochs = max(task.train.epochs, math.ceil(task.train.min_steps / steps))
        self.patience = math.ceil(task.train.patience * self.epochs / task.train.epochs)

    def fit(self, checkpoint: Path) -> dict[str, Any]:
        """Leaves the network at its best epoch, and returns the history."""
        state: dict[str, Any] = {"epochs": [], "best_epoch": 0}
        if checkpoint.is_file():
            state = torch.load(checkpoint, self.batcher.device, weights_only=True)
            self.network.load_state_dict(state.pop("weights"), strict=False)
            self.optimiser.load_state_dict(state.pop("optimiser"))
            print(f"Resuming after epoch {len(state['epochs'])}")
        epochs = state["epochs"]
        while len(epochs) < min(self.epochs, state["best_epoch"] + self.patience):
            epoch = len(epochs) + 1
            epochs.append({"epoch": epoch, "loss": self._train_epoch(epoch), **self._validate()})
            print(", ".join(f"{name} {value:.5g}" for name, value in epochs[-1].items()))
            weights = {name: tensor.detach() for name, tensor in self.trainable.items()}
            if epochs[-1]["validation_auc"] >= max(past["validation_auc"] for past in epochs):
                state["best_epoch"] = epoch
                state["best"] = {name: tensor.clone() for name, tensor in weights.items()}
            if epoch < self.epochs:
                resumable = {**state, "weights": weights, "optimiser": self.optimiser.state_dict()}
                # Through Python's file, so that a full disk is an OSError that says so.
                with replacing(checkpoint) as partial, partial.open("wb") as file:
                    torch.save(resumable, file)
        self.network.load_state_dict(state.pop("best"), strict=False)
        return state

    def _train_epoch(self, epoch: int) -> float:
        # Seeded by epoch, so that a resumed run equals an unbroken one.
        random = np.random.default_rng([self.settings.seed, epoch])
        torch.manual_seed(int(random.integers(2**32)))
        self.network.train()
        batches = self.batcher.shuffled(self.settings.batch_size, random)
        parts = max(1, min(len(batches), len(self.pairs) // _PAIRS_A_STEP))
        pairs = np.array_split(random.permutation(len(self.pairs)), parts)
        pairs_at = dict(zip(random.permutation(len(batches)).tolist(), pairs, strict=False))
        total = 0.0
        for step, rows in enumerate(tqdm(batches, desc=f"epoch {epoch}/{self.epochs}")):
            progress = (epoch - 1 + (step + 0.5) / len(batches)) / self.epochs
            pace = min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
            for group in self.optimiser.param_groups:
                group["lr"] = group["peak_rate"] * pace
            loss = self.real_loss(self.batcher.batch(rows))
            if step in pairs_at and len(self.pairs):
                loss = loss + self._synthetic_loss(self.pairs.iloc[pairs_at[step]])
            self.optimiser.zero_grad()
            (loss / self.settings.batch_size).backward()
            torch.nn.utils.clip_grad_norm_(self.trainable.values(), 1.0, foreach=True)
            self.optimiser.step()
            total += loss.item()
        if not math.isfinite(total):
            raise TonegateError("Training diverged. Lower train.learning_rate.")
        return total / (len(self.batcher.training) + len(self.pairs))

    def real_loss(self, batch: Batch) -> Tensor:
        return self._loss(self._logits(batch), batch.labels, batch.teacher)

    def _synthetic_loss(self, pairs: pd.DataFrame) -> Tensor:
        """SMOTE: each pair's live representations and targets, mixed by the pair's weight."""
        batch = self.batcher.batch(np.concatenate([pairs["row"], pairs["neighbour"]]))
        share = torch.tensor(pairs["weight"].to_numpy()[:, None], device=self.batcher.device)
        represented, labels, teacher = (
            both[: len(pairs)].lerp(both[len(pairs) :], share)
            for both in (self._represent(batch), batch.labels, batch.teacher)
        )
        return self._loss(self.network.head(represented), labels, teacher)

    def _loss(self, logits: Tensor, labels: Tensor, teacher: Tensor) -> Tensor:
        settings = self.settings
        own = focal_loss(logits, labels, self.kind, settings.focal_gamma, self.label_weights)
        taught = distillation_loss(logits, teacher, self.kind, settings.temperature)
        share = settings.teacher_weight * ~teacher.isnan().all(dim=1)
        return own.lerp(taught, share).sum()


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
