"""The network that training starts from: a new one, or a bundle's."""

from dataclasses import replace

import numpy as np
import torch

from tonegate.common.workspace import TaskPaths
from tonegate.loading import locate
from tonegate.pipeline.features.bundle_weights import restore_network
from tonegate.pipeline.features.vocabulary import kept_tokens
from tonegate.pipeline.networks.blueprint import (
    Blueprint,
    Network,
    Pretrained,
    build_network,
    load_weights,
)
from tonegate.pipeline.settings.task import Task
from tonegate.runtime.bundle import read_manifest
from tonegate.runtime.windows import Windower


def starting_network(task: Task, windower: Windower) -> tuple[Network, Blueprint]:
    torch.manual_seed(task.train.seed)
    if task.base is None:
        return _new(task, windower)
    adapted, blueprint = _adapted(task, task.base)
    if not task.vectors.vocabulary:
        return adapted, blueprint
    # The base never moved its table, so it reads any other rows of the encoder's just as well.
    network, blueprint = _new(task, windower)
    learnt = {n: own for n, own in adapted.state_dict().items() if "word_embeddings" not in n}
    return load_weights(network, network.state_dict() | learnt), blueprint


def _new(task: Task, windower: Windower) -> tuple[Network, Blueprint]:
    tables = {
        path.stem: torch.from_numpy(np.load(path)).float()
        for path in sorted(TaskPaths(task.name).vectors.glob("*.npy"))
    }
    encoder = config = None
    if task.architecture.holds_encoder:
        from tonegate.pipeline.features.encoder import load_encoder

        encoder = load_encoder(task.encoder, kept=kept_tokens(task))
        config = encoder.config.to_diff_dict()
    blueprint = Blueprint(
        name=task.network,
        options=task.architecture.model_dump(mode="json"),
        labels=len(task.outputs),
        vocabulary=len(tables["pretrained"]),
        pad_id=windower.settings["pad_id"],
        table_widths={name: table.shape[1] for name, table in tables.items()},
        encoder=config,
    )
    network = build_network(blueprint, encoder)
    tokens = [windower.tokenizer.id_to_token(index) or "" for index in range(blueprint.vocabulary)]
    network.start_from(Pretrained(tables, tokens))
    return network, blueprint


@torch.no_grad()
def _adapted(task: Task, base: str) -> tuple[Network, Blueprint]:
    """A label that the base knows keeps its output; a new one starts from the base's first."""
    folder = locate(base)[0]
    manifest, network = read_manifest(folder), restore_network(folder)
    rows = [manifest.labels.index(name) if name in manifest.labels else 0 for name in task.outputs]
    output = network.head[-1]
    # With the base's calibration folded in, each output starts at the score that the base gives.
    scales, biases = torch.tensor(manifest.scales), torch.tensor(manifest.biases)
    weight, bias = output.get_parameter("weight"), output.get_parameter("bias")
    output.weight = torch.nn.Parameter((weight * scales[:, None])[rows])
    output.bias = torch.nn.Parameter((bias * scales + biases)[rows])
    return network, replace(Blueprint(**manifest.network), labels=len(task.outputs))
