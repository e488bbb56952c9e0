"""Runs a bundle's ONNX graph over texts, in batches and on every core."""

import json
import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import bundle
from .cores import usable_cores
from .windows import Integers, Windower, length_batches

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

Scores = NDArray[np.float32]

_SMALLEST_CHUNK = 16


class Batching(NamedTuple):
    """How a graph wants its windows. It says so in its metadata, as JSON."""

    tokens: int = 1024
    # Whether windows of different lengths may share a batch.
    padded: bool = True


class Graph:
    def __init__(self, folder: Path, manifest: bundle.Manifest, windower: Windower) -> None:
        self._manifest = manifest
        self._windower = windower
        options = onnxruntime.SessionOptions()
        # One batch a core beats sharing each small operator between cores.
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False
        options.log_severity_level = 3
        # Weights that are only stored as int8 are expanded once, and not on every call.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        self._session = onnxruntime.InferenceSession(
            str(folder / bundle.GRAPH), options, providers=["CPUExecutionProvider"]
        )
        metadata = self._session.get_modelmeta().custom_metadata_map
        self._batching = Batching(**json.loads(metadata.get("batching", "{}")))

    def reading_with(self, windower: Windower) -> "Graph":
        """The same loaded graph, behind another way of cutting texts."""
        twin = copy(self)
        twin._windower = windower
        return twin

    def logits(self, texts: Sequence[str]) -> Scores:
        """Before calibration: a row a text, a column a label. Blank texts get NaN."""
        cores = usable_cores() if len(texts) >= 2 * _SMALLEST_CHUNK else 1
        # Enough texts to fill some tens of batches with windows of like length.
        most = self._batching.tokens // 2
        if cores == 1 and len(texts) <= most:
            return self._chunk_logits(texts)
        # As many chunks for each core, or some would stand idle at the end.
        count = cores * math.ceil(len(texts) / most / cores)
        size = max(_SMALLEST_CHUNK, math.ceil(len(texts) / count))
        chunks = [texts[start : start + size] for start in range(0, len(texts), size)]
        with ThreadPoolExecutor(cores) as pool:
            return np.concatenate(list(pool.map(self._chunk_logits, chunks)))

    def _chunk_logits(self, texts: Sequence[str]) -> Scores:
        return window_logits(self._run, self._windower, texts, self._manifest, self._batching)

    def _run(self, ids: Integers) -> Scores:
        logits: Scores = self._session.run(None, {"ids": ids})[0]
        return logits


def window_logits(
    network: Callable[[Integers], Scores],
    windower: Windower,
    texts: Sequence[str],
    manifest: bundle.Manifest,
    batching: Batching,
) -> Scores:
    """(texts, labels), by a `network` that turns (windows, tokens) into (windows, labels)."""
    windows = windower.cut(texts)
    by_window = np.empty((len(windows), len(manifest.labels)), np.float32)
    for chosen in length_batches(windows.lengths, *batching):
        by_window[chosen] = network(windower.pad(windows, chosen))
    return pool_windows(by_window, windows.owners, len(texts), manifest.kind)


def pool_windows(
    logits: Scores, owners: NDArray[np.int64], texts: int, kind: bundle.Kind
) -> Scores:
    """A label applies if any window shows it; a class is the windows' mean."""
    pooled = np.full((texts, logits.shape[1]), np.nan, np.float32)
    if len(owners) and (owners[1:] == owners[:-1]).any():
        owners, firsts, counts = np.unique(owners, return_index=True, return_counts=True)
        if kind == "multi_label":
            logits = np.maximum.reduceat(logits, firsts)
        else:
            logits = (np.add.reduceat(logits, firsts) / counts[:, None]).astype(np.float32)
    pooled[owners] = logits
    return pooled
