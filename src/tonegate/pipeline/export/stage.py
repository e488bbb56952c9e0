"""The export stage: from fitted weights to a bundle that can score, but not yet decide."""

import json
from dataclasses import asdict

import numpy as np
import torch
from safetensors.torch import load_file

from tonegate.common.workspace import TaskPaths
from tonegate.pipeline.export.tracing import check_agreement, export_graph, round_to_int8
from tonegate.pipeline.networks.blueprint import (
    BLUEPRINT,
    WEIGHTS,
    Blueprint,
    build_network,
    load_weights,
)
from tonegate.pipeline.prepare.rows import read_fitted
from tonegate.pipeline.settings.task import Params, Task
from tonegate.runtime import bundle
from tonegate.runtime.classifier import Classifier

_AGREEMENT_TEXTS = 12


def export(task: Task, params: Params) -> None:
    paths, count = TaskPaths(task.name), len(task.outputs)
    blueprint = Blueprint(**json.loads((paths.weights / BLUEPRINT).read_bytes()))
    network = load_weights(build_network(blueprint), load_file(paths.weights / WEIGHTS)).eval()
    windower = bundle.read_windower(paths.vectors)
    texts = (
        read_fitted(paths.fitted, "validation")["text"].head(_AGREEMENT_TEXTS).str[:2000].tolist()
    )
    if task.train.int8_weights:
        round_to_int8(network)
    paths.exported.mkdir(parents=True, exist_ok=True)
    example = torch.from_numpy(windower.pad(windower.cut(["a b c", "a"]), np.arange(2)))
    export_graph(network, example, paths.exported / bundle.GRAPH, task.train.int8_weights)
    bundle.write_windower(paths.exported, windower)
    manifest = bundle.Manifest(
        task=task.name,
        labels=task.outputs,
        kind=task.kind,
        language=task.language,
        scales=[1.0] * count,
        biases=[0.0] * count,
        thresholds=[0.5] * count,
        network=asdict(blueprint),
    )
    bundle.write_manifest(paths.exported, manifest)
    check_agreement(network, Classifier(paths.exported), texts)
