"""The features stage's output: all that training reads, as memory-mapped arrays."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tonegate.runtime.windows import Integers, Windows


@dataclass(frozen=True)
class Snapshot:
    # By example: training rows, then their copies, then validation rows. The first three are
    # (examples, labels), as in `cells.Targets`.
    targets: NDArray[np.float32]
    weights: NDArray[np.float32]
    offsets: NDArray[np.float32]
    is_copy: NDArray[np.bool_]
    is_validation: NDArray[np.bool_]
    # By window.
    starts: Integers
    lengths: Integers
    owners: Integers
    frozen_ends: Integers
    # Flat. `frozen` has a row a window or a row a token; none if nothing in the network is frozen.
    tokens: NDArray[np.int32]
    frozen: NDArray[np.float16]

    @classmethod
    def load(cls, folder: Path) -> Self:
        paths = {field.name: folder / f"{field.name}.npy" for field in fields(cls)}
        return cls(**{name: np.asarray(np.load(path, "r")) for name, path in paths.items()})

    @cached_property
    def windows(self) -> Windows:
        return Windows(self.tokens, self.starts, self.lengths, self.owners)

    @cached_property
    def window_counts(self) -> Integers:
        return np.bincount(self.owners, minlength=len(self.targets))

    @cached_property
    def first_windows(self) -> Integers:
        return np.searchsorted(self.owners, np.arange(len(self.targets)))

    def frozen_of(self, window: int) -> NDArray[np.float16]:
        return self.frozen[self.frozen_ends[window - 1] if window else 0 : self.frozen_ends[window]]
