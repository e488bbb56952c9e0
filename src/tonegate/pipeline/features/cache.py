"""An append-only store of arrays, so that each feature is computed once.

A shard is two .npy files: float16 rows, and an index of keys and row counts. The index is
written last, so a killed run loses at most the shard that it was working on.
"""

import hashlib
import json
import uuid
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from tonegate.common.cluster import ordered_map
from tonegate.common.files import replacing
from tonegate.runtime.bundle import file_checksum

Rows = NDArray[np.float16]
T = TypeVar("T")

_INDEX = np.dtype([("key", "V16"), ("rows", "<i4")])
_SHARD_ITEMS = 1024
_OPEN_SHARDS = 64


def content_keys(contents: Iterable[bytes]) -> list[bytes]:
    return [hashlib.blake2b(content, digest_size=16).digest() for content in contents]


def code_checksums(patterns: Sequence[str]) -> list[str]:
    package = Path(__file__).parents[2]
    return [file_checksum(path) for pattern in patterns for path in sorted(package.glob(pattern))]


class FeatureCache:
    def __init__(self, root: Path, recipe: object, code: Sequence[str] = ()) -> None:
        """A value is decided by its key, by `recipe` (a revision and a precision, say), and by the
        package's files that match the patterns in `code`. A change to any starts a new folder.
        """
        described = json.dumps([recipe, code_checksums(code)], sort_keys=True).encode()
        self._folder = root / "features" / hashlib.sha256(described).hexdigest()[:16]
        self._folder.mkdir(parents=True, exist_ok=True)
        self._places: dict[bytes, tuple[str, int, int]] = {}
        # Each mapped shard holds a file descriptor, of which a process may have only 256.
        self._values = lru_cache(_OPEN_SHARDS)(self._map_values)
        for index in sorted(self._folder.glob("*.index.npy")):
            self._read_index(index.name.removesuffix(".index.npy"))

    def __getitem__(self, key: bytes) -> Rows:
        shard, start, end = self._places[key]
        return self._values(shard)[start:end].copy()

    def rows(self, key: bytes) -> int:
        _, start, end = self._places[key]
        return end - start

    def fill(
        self,
        keys: Sequence[bytes],
        inputs: Callable[[NDArray[np.int64]], T],
        make_worker: Callable[[], Callable[[T], Sequence[Rows]]],
        description: str,
        ray_address: str | None = None,
    ) -> None:
        """Compute what is missing. `inputs` turns positions in `keys` into a worker's input."""
        missing = {key: position for position, key in enumerate(keys) if key not in self._places}
        print(f"{description}: {len(missing):,} to compute, the rest of {len(keys):,} are cached")
        if not missing:
            return
        positions = np.fromiter(missing.values(), np.int64, len(missing))
        shards = np.split(positions, range(_SHARD_ITEMS, len(positions), _SHARD_ITEMS))
        results = ordered_map(make_worker, map(inputs, shards), ray_address)
        with tqdm(total=len(positions), desc=description) as progress:
            for shard, values in zip(shards, results, strict=True):
                self._add_shard([keys[position] for position in shard], values)
                progress.update(len(shard))

    def _add_shard(self, keys: list[bytes], values: Sequence[Rows]) -> None:
        name = uuid.uuid4().hex
        index = np.array(list(zip(keys, map(len, values), strict=True)), _INDEX)
        for part, array in (("values", np.concatenate(values, dtype=np.float16)), ("index", index)):
            with replacing(self._folder / f"{name}.{part}.npy") as path, path.open("wb") as file:
                np.save(file, array)
        self._read_index(name)

    def _read_index(self, name: str) -> None:
        index = np.load(self._folder / f"{name}.index.npy")
        ends = index["rows"].cumsum().tolist()
        for (key, rows), end in zip(index.tolist(), ends, strict=True):
            self._places[key] = (name, end - rows, end)

    def _map_values(self, name: str) -> Rows:
        return np.asarray(np.load(self._folder / f"{name}.values.npy", mmap_mode="r"))
