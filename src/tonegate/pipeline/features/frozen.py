"""The frozen encoder's output for each window, through the feature cache."""

from collections.abc import Callable, Sequence
from functools import partial

import torch

from tonegate.pipeline.features.cache import FeatureCache, Rows, content_keys
from tonegate.pipeline.features.device import BATCH_TOKENS, best_device, fast_dtype, precision
from tonegate.pipeline.features.encoder import load_encoder
from tonegate.pipeline.features.hub import checkpoint_revision
from tonegate.pipeline.features.vocabulary import kept_tokens
from tonegate.pipeline.networks.encoder import frozen_part
from tonegate.pipeline.settings.networks import CachedPart
from tonegate.pipeline.settings.task import Params, Task
from tonegate.runtime.windows import Integers, Windower, Windows, length_batches

_CODE = ["pipeline/features/frozen.py", "pipeline/*/encoder.py", "pipeline/networks/layers.py"]


def frozen_features(
    windows: Windows, windower: Windower, task: Task, params: Params
) -> tuple[FeatureCache, list[bytes]]:
    """The filled cache, and each window's key in it."""
    part, pad_id = task.architecture.cached, windower.settings["pad_id"]
    assert part is not None
    kept = kept_tokens(task)
    recipe = [checkpoint_revision(task.encoder), part, precision(), kept]
    cache = FeatureCache(params.cache, recipe, _CODE)
    # Token ids are the text after all preprocessing, so they are the whole key.
    keys = content_keys(windows[index].tobytes() for index in range(len(windows)))
    encoder = partial(_window_encoder, task.encoder, kept, part, pad_id)
    cache.fill(keys, partial(windower.pad, windows), encoder, "encoder", params.ray_address)
    return cache, keys


def _window_encoder(
    name: str, kept: list[int] | None, part: CachedPart, pad_id: int
) -> Callable[[Integers], Sequence[Rows]]:
    device = best_device()
    module = frozen_part(load_encoder(name, fast_dtype(device), kept), part, pad_id).to(device)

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
