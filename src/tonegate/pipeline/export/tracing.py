"""Writes a network as an ONNX graph."""

import io
import json
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from torch import Tensor, nn

from tonegate.pipeline.networks.four_bits import PAIRS, pack
from tonegate.runtime.graph import Batching

_SMALLEST_QUANTISED = 150_000


@torch.no_grad()
def round_to_int8(network: nn.Module) -> None:
    """Round large matrices as the bundle will store them, so that what follows sees the same."""
    for name, parameter in network.named_parameters():
        if _is_large_matrix(weights := parameter.cpu().numpy()) and not _is_packed(network, name):
            values, scales = _quantise(weights)
            parameter.copy_(torch.from_numpy(values * scales[:, None]))


def export_graph(
    network: nn.Module, example: Tensor, path: Path, small: bool, batching: Batching
) -> None:
    """`small` stores large matrices as int8."""
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter takes a second and keeps LSTM lengths dynamic. Unfolded weights keep
        # their names, by which a bundle can be trained further; the runtime folds them on loading.
        torch.onnx.export(
            network.cpu().eval(),
            (example,),
            graph,  # type: ignore[arg-type]
            input_names=["ids"],
            output_names=["logits"],
            dynamic_axes={"ids": {0: "batch", 1: "length"}, "logits": {0: "batch"}},
            opset_version=17,
            dynamo=False,
            do_constant_folding=False,
        )
    model = onnx.load_from_string(graph.getvalue())
    if small:
        _store_as_int8(model, network)
    helper.set_model_props(model, {"batching": json.dumps(batching._asdict())})
    for node in model.graph.node:
        node.ClearField("name")
    path.write_bytes(model.SerializeToString())


def _store_as_int8(model: onnx.ModelProto, network: nn.Module) -> None:
    """A quarter of the size. A table's rows are expanded as they are read, others on loading."""
    nodes = model.graph.node
    for tensor in list(model.graph.initializer):
        if not _is_large_matrix(weights := numpy_helper.to_array(tensor)):
            continue
        arrays = (*pack(weights), PAIRS) if _is_packed(network, tensor.name) else _quantise(weights)
        names = [f"{tensor.name}.{part}" for part in ("int8", "scales", "pairs")][: len(arrays)]
        model.graph.initializer.remove(tensor)
        for name, array in zip(names, arrays, strict=True):
            model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
        readers = [(at, node) for at, node in enumerate(nodes) if tensor.name in node.input]
        if any(node.op_type != "Gather" for _, node in readers):
            nodes.insert(0, helper.make_node("DequantizeLinear", names, [tensor.name], axis=0))
            continue
        for at, node in reversed(readers):
            ids, rows = node.input[1], node.output[0]
            del nodes[at]
            for step in reversed(_look_up(names, ids, rows)):
                nodes.insert(at, step)


def _look_up(table: list[str], ids: str, rows: str) -> list[onnx.NodeProto]:
    stored, numbers = f"{rows}.int8", f"{rows}.float"
    expanding = [helper.make_node("Cast", [stored], [numbers], to=onnx.TensorProto.FLOAT)]
    if pairs := table[2:]:
        expanding = [
            helper.make_node("Cast", [stored], [f"{rows}.index"], to=onnx.TensorProto.INT32),
            helper.make_node("Gather", [*pairs, f"{rows}.index"], [f"{rows}.pairs"]),
            helper.make_node("Constant", [], [f"{rows}.shape"], value_ints=[0, 0, -1]),
            helper.make_node("Reshape", [f"{rows}.pairs", f"{rows}.shape"], [numbers]),
        ]
    return [
        helper.make_node("Gather", [table[0], ids], [stored]),
        *expanding,
        helper.make_node("Constant", [], [f"{rows}.axes"], value_ints=[-1]),
        helper.make_node("Unsqueeze", [table[1], f"{rows}.axes"], [f"{rows}.column"]),
        helper.make_node("Gather", [f"{rows}.column", ids], [f"{rows}.scales"]),
        helper.make_node("Mul", [numbers, f"{rows}.scales"], [rows]),
    ]


def _is_packed(network: nn.Module, name: str) -> bool:
    return getattr(network, "has_four_bit_table", False) and name.endswith("word_embeddings.weight")


def _is_large_matrix(weights: NDArray[np.float32]) -> bool:
    return weights.dtype == np.float32 and weights.ndim == 2 and weights.size >= _SMALLEST_QUANTISED


def _quantise(weights: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    scales = np.abs(weights).max(axis=1).clip(1e-12) / 127
    return np.rint(weights / scales[:, None]).astype(np.int8), scales
