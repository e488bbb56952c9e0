"""The train stage: fit, calibrate, choose thresholds, and write the bundle."""

import hashlib
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

import tonegate
from tonegate.common.files import write_json
from tonegate.common.workspace import SETTINGS, TaskPaths
from tonegate.loading import locate
from tonegate.pipeline.features.device import best_device
from tonegate.pipeline.features.hub import checkpoint_revision
from tonegate.pipeline.features.snapshot import Snapshot
from tonegate.pipeline.prepare.keys import KEY_VERSION
from tonegate.pipeline.prepare.rows import read_ledger, read_rows
from tonegate.pipeline.settings.task import Params, Task
from tonegate.pipeline.training.at_once import AtOnce
from tonegate.pipeline.training.batches import Batcher
from tonegate.pipeline.training.calibration import calibrate, choose_decisions
from tonegate.pipeline.training.export import check_agreement, export_graph, round_to_int8
from tonegate.pipeline.training.loop import Trainer
from tonegate.pipeline.training.start import starting_network
from tonegate.runtime import bundle
from tonegate.runtime.classifier import Classifier, probabilities

_AGREEMENT_TEXTS = 12


def train(task: Task, params: Params) -> None:
    paths = TaskPaths(task.name)
    windower = bundle.read_windower(paths.vectors)
    batcher = Batcher(Snapshot.load(paths.features), windower, best_device())
    network, blueprint = starting_network(task, windower)
    fitter = AtOnce if task.architecture.fitted_at_once else Trainer
    trainer = fitter(network, batcher, pd.read_parquet(paths.smote), task)
    history = trainer.fit(paths.checkpoints / f"{_fingerprint(task)}.pt")
    if task.train.int8_weights:
        round_to_int8(network)
    logits, targets = trainer.validation_logits()
    del trainer
    scales, biases = calibrate(logits, targets, task.kind)
    scores = probabilities((logits * scales + biases).numpy(), task.kind)
    manifest = bundle.Manifest(
        task=task.name,
        labels=task.labels,
        kind=task.kind,
        language=task.language,
        scales=scales.tolist(),
        biases=biases.tolist(),
        network=asdict(blueprint),
        lineage=_lineage(task, batcher),
        **choose_decisions(scores, targets.numpy(), task),
    )
    paths.bundle.mkdir(parents=True, exist_ok=True)
    example = torch.from_numpy(windower.pad(batcher.snapshot.windows, np.arange(2)))
    export_graph(network, example, paths.bundle / bundle.GRAPH, task.train.int8_weights)
    bundle.write_windower(paths.bundle, windower)
    bundle.write_manifest(paths.bundle, manifest)
    texts = read_rows(paths.split, "validation")["text"].head(_AGREEMENT_TEXTS)
    check_agreement(network, Classifier(paths.bundle), texts.str[:2000].tolist())
    write_json(paths.history, history)
    shutil.rmtree(paths.checkpoints, ignore_errors=True)


def _fingerprint(task: Task) -> str:
    """A checkpoint is resumed only by the same data, settings and code."""
    paths, code = TaskPaths(task.name), Path(tonegate.__file__).parent / "pipeline"
    inputs = [
        SETTINGS / task.name / "train.json",
        paths.smote,
        *sorted([*paths.features.iterdir(), *paths.vectors.iterdir()]),
        *sorted([*code.glob("networks/*.py"), *code.glob("training/*.py")]),
    ]
    return hashlib.sha256("".join(map(bundle.file_checksum, inputs)).encode()).hexdigest()[:16]


def _lineage(task: Task, batcher: Batcher) -> dict[str, Any]:
    base = bundle.read_manifest(locate(task.base)[0]) if task.base else None
    settings = {"window", "split", "vectors", "augment", "smote", "train", "decisions"}
    return {
        **read_ledger(TaskPaths(task.name).split),
        "rows": {
            "train": int((~batcher.snapshot.is_copy[batcher.training]).sum()),
            "validation": len(batcher.validation),
        },
        "encoder": task.encoder,
        "encoder_revision": (
            base.lineage["encoder_revision"] if base else checkpoint_revision(task.encoder)
        ),
        "teacher": task.teacher and (task.teacher.task or task.teacher.model or task.teacher.hub),
        "base": base and f"{base.task} {base.digest[:12]}",
        "key_version": KEY_VERSION,
        "settings": task.model_dump(mode="json", include=settings),
    }
