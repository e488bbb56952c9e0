"""Writes a network as an ONNX graph, and checks that the graph agrees with torch."""

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from tonegate.pipeline.networks.blueprint import Network
from tonegate.runtime.classifier import Classifier
from tonegate.runtime.graph import pool_windows

_SMALLEST_QUANTISED = 200_000
_TOLERANCE = 2e-3


@torch.no_grad()
def round_to_int8(network: Network) -> None:
    """Round large matrices as the bundle will store them, so that what follows sees the same."""
    for parameter in network.parameters():
        if _is_large_matrix(weights := parameter.cpu().numpy()):
            values, scales = _quantise(weights)
            parameter.copy_(torch.from_numpy(values * scales[:, None]))


def export_graph(network: Network, example: torch.Tensor, path: Path, int8: bool) -> None:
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
    path.write_bytes(_with_int8_weights(graph.getvalue()) if int8 else graph.getbuffer())


@torch.no_grad()
def check_agreement(network: Network, classifier: Classifier, texts: list[str]) -> None:
    manifest, windows = classifier.manifest, classifier.windower.cut(texts)
    ids = torch.from_numpy(classifier.windower.pad(windows, np.arange(len(windows))))
    logits = pool_windows(network(ids).numpy(), windows.owners, len(texts), manifest.kind)
    gap = np.nanmax(np.abs(logits * manifest.scales + manifest.biases - classifier.logits(texts)))
    if not gap < _TOLERANCE:
        raise RuntimeError(f"The exported graph's logits differ from torch's by {gap:.2g}.")


def _with_int8_weights(serialised: bytes) -> bytes:
    """A quarter of the size. Only storage is int8, so a score cannot depend on its batch."""
    model = onnx.load_from_string(serialised)
    for tensor in list(model.graph.initializer):
        if _is_large_matrix(weights := numpy_helper.to_array(tensor)):
            names = [f"{tensor.name}.int8", f"{tensor.name}.scales"]
            node = helper.make_node("DequantizeLinear", names, [tensor.name], axis=0)
            model.graph.node.insert(0, node)
            model.graph.initializer.remove(tensor)
            for name, array in zip(names, _quantise(weights), strict=True):
                model.graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
    return bytes(model.SerializeToString())


def _is_large_matrix(weights: NDArray[np.float32]) -> bool:
    return weights.dtype == np.float32 and weights.ndim == 2 and weights.size >= _SMALLEST_QUANTISED


def _quantise(weights: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    scales = np.abs(weights).max(axis=1).clip(1e-12) / 127
    return np.rint(weights / scales[:, None]).astype(np.int8), scales
