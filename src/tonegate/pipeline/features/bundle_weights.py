"""Gets a torch network back out of a bundle, to teach with it or to train it further."""

from pathlib import Path
from typing import Any

import onnx
import torch
from numpy.typing import NDArray
from onnx.numpy_helper import to_array

from tonegate.pipeline.networks.blueprint import Blueprint, Network, build_network, load_weights
from tonegate.pipeline.networks.four_bits import unpack
from tonegate.runtime import bundle


def read_weights(folder: Path) -> dict[str, NDArray[Any]]:
    """The graph's weights, which keep the names that they have in torch."""
    bundle.verify_files(folder, bundle.read_manifest(folder))
    graph = onnx.load(folder / bundle.GRAPH).graph
    weights = {tensor.name: to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        # The exporter stores equal tensors once.
        if node.op_type == "Identity" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]]
    for name in [name.removesuffix(".int8") for name in weights if name.endswith(".int8")]:
        values, scales = weights.pop(f"{name}.int8"), weights.pop(f"{name}.scales")
        if f"{name}.smoothing" in weights:
            # A layer that computes in int8, with its values as (inputs, outputs).
            weights[f"{name}.weight"] = (values * scales).T * weights[f"{name}.smoothing"]
        elif f"{name}.pairs" in weights:
            weights[name] = unpack(values, scales, weights.pop(f"{name}.pairs"))
        else:
            weights[name] = values * scales[:, None]
    # Again, for copies of a matrix that is stored as int8.
    copies = (node for node in graph.node if node.op_type == "Identity")
    return weights | {n.output[0]: weights[n.input[0]] for n in copies if n.input[0] in weights}


def restore_network(folder: Path) -> Network:
    network = build_network(Blueprint(**bundle.read_manifest(folder).network))
    weights = {name: torch.tensor(array) for name, array in read_weights(folder).items()}
    return load_weights(network, weights).eval()
