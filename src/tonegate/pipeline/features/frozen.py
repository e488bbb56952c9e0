"""The frozen encoder's output for each window, through the feature cache."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch
from torch import nn

from tonegate.loading import locate
from tonegate.pipeline.features.bundle_weights import restore_network
from tonegate.pipeline.features.cache import FeatureCache, Rows, content_keys
from tonegate.pipeline.features.device import BATCH_TOKENS, best_device, fast_dtype, precision
from tonegate.pipeline.features.encoder import load_encoder
from tonegate.pipeline.features.hub import checkpoint_revision
from tonegate.pipeline.features.vocabulary import kept_tokens
from tonegate.pipeline.networks.encoder import frozen_part
from tonegate.pipeline.settings.networks import CachedPart
from tonegate.pipeline.settings.task import Params, Task
from tonegate.runtime.bundle import read_manifest
from tonegate.runtime.windows import Integers, Windower, Windows, length_batches

_CODE = ["pipeline/features/frozen.py", "pipeline/*/encoder.py", "pipeline/networks/layers.py"]


def frozen_features(
    windows: Windows, windower: Windower, task: Task, params: Params
) -> tuple[FeatureCache, list[bytes]]:
    """The filled cache, and each window's key in it."""
    part, pad_id = task.architecture.cached, windower.settings["pad_id"]
    assert part is not None
    if task.base is None:
        kept, address = kept_tokens(task), params.ray_address
        recipe: list[object] = [checkpoint_revision(task.encoder), part, kept]
        make_module = partial(_of_checkpoint, task.encoder, kept, part, pad_id)
    else:
        # A base has its own copy of the encoder, which lies on this machine alone.
        base, address = locate(task.base)[0], None
        recipe, make_module = [read_manifest(base).checksums], partial(_of_base, base)
    cache = FeatureCache(params.cache, [*recipe, precision()], _CODE)
    # Token ids are the text after all preprocessing, so they are the whole key.
    keys = content_keys(windows[index].tobytes() for index in range(len(windows)))
    encoder = partial(_window_encoder, make_module, pad_id)
    cache.fill(keys, partial(windower.pad, windows), encoder, "encoder", address)
    return cache, keys


def _of_checkpoint(name: str, kept: list[int] | None, part: CachedPart, pad_id: int) -> nn.Module:
    return frozen_part(load_encoder(name, fast_dtype(best_device()), kept), part, pad_id)


def _of_base(folder: Path) -> nn.Module:
    return restore_network(folder).get_submodule("frozen").to(fast_dtype(best_device()))


def _window_encoder(
    make_module: Callable[[], nn.Module], pad_id: int
) -> Callable[[Integers], Sequence[Rows]]:
    device = best_device()
    module = make_module().to(device)

    @torch.inference_mode()
    def encode(ids: Integers) -> Sequence[Rows]:
        lengths = (ids != pad_id).sum(axis=1)
        encoded: dict[int, Rows] = {}
        for chosen in length_batches(lengths, BATCH_TOKENS):
            batch = torch.from_numpy(ids[chosen, : lengths[chosen].max()]).to(device)
            for row, vectors in zip(chosen, module(batch).half().cpu().numpy(), strict=True):
                encoded[row] = vectors[: lengths[row]]
        return [encoded[row] for row in range(len(ids))]

    return encode
