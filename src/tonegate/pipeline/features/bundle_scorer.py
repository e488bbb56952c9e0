"""A bundle's calibrated logits for many texts, by the fastest way that training has."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from tonegate.pipeline.features.bundle_weights import restore_network
from tonegate.pipeline.features.cache import FeatureCache
from tonegate.pipeline.features.device import BATCH_TOKENS, best_device, fast_dtype
from tonegate.runtime.bundle import read_manifest, read_windower
from tonegate.runtime.classifier import Classifier, Scores
from tonegate.runtime.graph import pool_windows
from tonegate.runtime.windows import Windower, Windows, length_batches

FrozenFeatures = Callable[[Windows, Windower], tuple[FeatureCache, list[bytes]]]


def bundle_scorer(
    folder: Path, cached: FrozenFeatures | None = None
) -> Callable[[list[str]], Scores]:
    """A float encoder runs in torch, which can use a GPU or bfloat16, or is read from `cached`."""
    device, manifest, windower = best_device(), read_manifest(folder), read_windower(folder)
    is_int8 = manifest.lineage.get("precision") == "int8"
    if manifest.network["encoder"] is None or (is_int8 and device.type == "cpu"):
        return Classifier(folder).logits
    network = restore_network(folder).to(device, dtype := fast_dtype(device))
    network.head.float()

    @torch.inference_mode()
    def score(texts: list[str]) -> Scores:
        windows = windower.cut(texts)
        found = cached(windows, windower) if cached and network.frozen else None
        logits = np.empty((len(windows), len(manifest.labels)), np.float32)
        for chosen in length_batches(windows.lengths, BATCH_TOKENS):
            ids = torch.from_numpy(windower.pad(windows, chosen)).to(device)
            if found is None:
                frozen = None if network.frozen is None else network.frozen(ids)
            else:
                cache, keys = found
                rows = [torch.from_numpy(cache[keys[window]]) for window in chosen]
                frozen = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(device, dtype)
            logits[chosen] = network.head(network.represent(ids, frozen).float()).cpu().numpy()
        pooled = pool_windows(logits, windows.owners, len(texts), manifest.kind)
        return (pooled * manifest.scales + manifest.biases).astype(np.float32)

    return score
