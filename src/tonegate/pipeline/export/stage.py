"""The export stage: from fitted weights to a bundle that can score, but not yet decide."""

import json
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import torch
from safetensors.torch import load_file
from torch import nn

from tonegate.common.workspace import TaskPaths
from tonegate.pipeline.export.int8_cnn import Int8Cnn
from tonegate.pipeline.export.int8_layers import quantise_layers
from tonegate.pipeline.export.tracing import export_graph, round_to_int8
from tonegate.pipeline.networks.blueprint import (
    BLUEPRINT,
    WEIGHTS,
    Blueprint,
    Network,
    build_network,
    load_weights,
)
from tonegate.pipeline.networks.gated_cnn import GatedCnn
from tonegate.pipeline.prepare.rows import read_fitted
from tonegate.pipeline.settings.task import Params, Task
from tonegate.pipeline.training.fitter import weighted_roc_auc
from tonegate.runtime import bundle
from tonegate.runtime.classifier import Classifier, probabilities
from tonegate.runtime.graph import Batching, Scores, window_logits
from tonegate.runtime.windows import Windower, length_batches
from tonegate.tables.labelled import label_matrix

_CALIBRATION_TEXTS = 600
_MEASURED_TEXTS = 1500
_AGREEMENT_TEXTS = 12
_LONGEST_TEXT = 2000
_LARGEST_GAP = 2e-3
_LARGEST_LOSS = 0.002
# Padding changes a sum's last bit, and rounding to int8 could make that a visible change.
_EQUAL_LENGTHS = Batching(padded=False)
# A small network finishes a small batch sooner than its thread gets Python's lock back.
_LARGE_BATCHES = Batching(tokens=4096)


@torch.no_grad()
def export(task: Task, params: Params) -> None:
    paths = TaskPaths(task.name)
    windower = bundle.read_windower(paths.vectors)
    paths.exported.mkdir(parents=True, exist_ok=True)
    bundle.write_windower(paths.exported, windower)
    if task.export.precision == "float32" or not _export_int8(task, windower):
        _export_float32(task, windower)


def _export_int8(task: Task, windower: Windower) -> bool:
    """False if the network has nothing to gain, or too much to lose."""
    network = _fitted_network(task)
    rows = _sample(task, "validation", _MEASURED_TEXTS)
    texts, truth = rows["text"].tolist(), label_matrix(rows, task.outputs)
    windows = windower.cut(_sample(task, "train", _CALIBRATION_TEXTS)["text"].tolist())
    groups = length_batches(windows.lengths, *_EQUAL_LENGTHS)
    batches = [torch.from_numpy(windower.pad(windows, chosen)) for chosen in groups]
    if isinstance(network, GatedCnn):
        graph = _write(
            task, Int8Cnn(network, batches), windower, small=True, batching=_LARGE_BATCHES
        )
    elif quantise_layers(network, batches):
        graph = _write(task, network, windower, small=True, batching=_EQUAL_LENGTHS)
    else:
        return False
    exact, rounded = _torch_logits(_fitted_network(task), graph, texts), graph.logits(texts)
    before, after = (weighted_roc_auc(truth, probabilities(x, task.kind)) for x in (exact, rounded))
    gap = float(np.sqrt(np.nanmean((exact - rounded) ** 2)))
    print(f"int8 moves logits by {gap:.3f} (RMS), and ROC-AUC from {before:.4f} to {after:.4f}")
    lineage = {"precision": "int8", "roc_auc_lost_to_int8": round(before - after, 5)}
    bundle.write_manifest(graph.folder, replace(graph.manifest, lineage=lineage))
    return task.export.precision == "int8" or before - after <= _LARGEST_LOSS


def _export_float32(task: Task, windower: Windower) -> None:
    network = _fitted_network(task)
    if task.train.int8_weights:
        round_to_int8(network)
    graph = _write(task, network, windower, small=task.train.int8_weights, batching=Batching())
    texts = _sample(task, "validation", _AGREEMENT_TEXTS)["text"].tolist()
    gap = np.nanmax(np.abs(_torch_logits(network, graph, texts) - graph.logits(texts)))
    if not gap < _LARGEST_GAP:
        raise RuntimeError(f"The exported graph's logits differ from torch's by {gap:.2g}.")


def _write(
    task: Task, network: nn.Module, windower: Windower, small: bool, batching: Batching
) -> Classifier:
    folder, count = TaskPaths(task.name).exported, len(task.outputs)
    example = torch.from_numpy(windower.pad(windower.cut(["a b c d", "a"]), np.arange(2)))
    export_graph(network, example, folder / bundle.GRAPH, small, batching)
    manifest = bundle.Manifest(
        task=task.name,
        labels=task.outputs,
        kind=task.kind,
        language=task.language,
        scales=[1.0] * count,
        biases=[0.0] * count,
        thresholds=[0.5] * count,
        network=asdict(_blueprint(task)),
        lineage={"precision": "float32"},
    )
    bundle.write_manifest(folder, manifest)
    return Classifier(folder)


def _blueprint(task: Task) -> Blueprint:
    return Blueprint(**json.loads((TaskPaths(task.name).weights / BLUEPRINT).read_bytes()))


def _fitted_network(task: Task) -> Network:
    weights = load_file(TaskPaths(task.name).weights / WEIGHTS)
    return load_weights(build_network(_blueprint(task)), weights).eval()


def _sample(task: Task, part: str, count: int) -> pd.DataFrame:
    rows = read_fitted(TaskPaths(task.name).fitted, part).nsmallest(count, "text_id")
    return rows.assign(text=rows["text"].str[:_LONGEST_TEXT])


def _torch_logits(network: Network, graph: Classifier, texts: list[str]) -> Scores:
    return window_logits(
        lambda ids: network(torch.from_numpy(ids)).numpy(),
        graph.windower,
        texts,
        graph.manifest,
        Batching(),
    )
