"""An append-only store of arrays, so that each feature is computed once.

A shard is two .npy files: float16 rows, and an index of keys and row counts. The index is
written last, so a killed run loses at most the shard that it was working on.
"""

import hashlib
import json
import uuid
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from tonegate.files import replacing

Rows = NDArray[np.float16]
Compute = Callable[[NDArray[np.int64]], Sequence[Rows]]

_INDEX = np.dtype([("key", "V16"), ("rows", "<i4")])
_SHARD_ITEMS = 1024


def content_keys(contents: Iterable[bytes]) -> list[bytes]:
    return [hashlib.blake2b(content, digest_size=16).digest() for content in contents]


class FeatureCache:
    def __init__(self, root: Path, recipe: object) -> None:
        """`recipe` holds all that decides a value, besides its key: the encoder's revision, say."""
        described = json.dumps(recipe, sort_keys=True).encode()
        self._folder = root / hashlib.sha256(described).hexdigest()[:16]
        self._folder.mkdir(parents=True, exist_ok=True)
        self._places: dict[bytes, tuple[Rows, int, int]] = {}
        for index in sorted(self._folder.glob("*.index.npy")):
            self._open_shard(index.name.removesuffix(".index.npy"))

    def __getitem__(self, key: bytes) -> Rows:
        values, start, end = self._places[key]
        return values[start:end]

    def fill(self, keys: Sequence[bytes], compute: Compute, description: str) -> int:
        """Compute what is missing, by position in `keys`. Returns how many items that was."""
        missing = {key: position for position, key in enumerate(keys) if key not in self._places}
        positions = np.fromiter(missing.values(), np.int64, len(missing))
        with tqdm(total=len(positions), desc=description, disable=not missing) as progress:
            for start in range(0, len(positions), _SHARD_ITEMS):
                shard = positions[start : start + _SHARD_ITEMS]
                self._add_shard([keys[position] for position in shard], compute(shard))
                progress.update(len(shard))
        return len(positions)

    def _add_shard(self, keys: list[bytes], values: Sequence[Rows]) -> None:
        name = uuid.uuid4().hex
        index = np.array(list(zip(keys, map(len, values), strict=True)), _INDEX)
        for part, array in (("values", np.concatenate(values, dtype=np.float16)), ("index", index)):
            with replacing(self._folder / f"{name}.{part}.npy") as path, path.open("wb") as file:
                np.save(file, array)
        self._open_shard(name)

    def _open_shard(self, name: str) -> None:
        index = np.load(self._folder / f"{name}.index.npy")
        values = np.asarray(np.load(self._folder / f"{name}.values.npy", mmap_mode="r"))
        ends = index["rows"].cumsum().tolist()
        for (key, rows), end in zip(index.tolist(), ends, strict=True):
            self._places[key] = (values, end - rows, end)
