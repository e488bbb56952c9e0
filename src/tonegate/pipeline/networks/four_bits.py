"""A token table at four bits a number: each byte names a pair of levels, and each row a scale."""

from itertools import product
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

# A row's numbers are close to normal, and these levels round such numbers with the least error.
_LEVELS = np.array([NormalDist(0, 1.52).inv_cdf((level + 0.5) / 16) for level in range(16)])
# (256, 2)
PAIRS = np.array(list(product(_LEVELS, repeat=2)), np.float32)


def pack(table: NDArray[np.float32]) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """(tokens, width) becomes (tokens, width / 2) bytes and (tokens,) scales."""
    scales = np.sqrt(np.square(table).mean(axis=1)).clip(1e-12)
    levels = np.searchsorted((_LEVELS[1:] + _LEVELS[:-1]) / 2, table / scales[:, None])
    # The best scales for these levels, with which a rounded table packs without further loss.
    scales = (table * _LEVELS[levels]).sum(axis=1) / np.square(_LEVELS[levels]).sum(axis=1)
    return (16 * levels[:, ::2] + levels[:, 1::2]).astype(np.uint8), scales.astype(np.float32)


def unpack(
    packed: NDArray[np.uint8], scales: NDArray[np.float32], pairs: NDArray[np.float32] = PAIRS
) -> NDArray[np.float32]:
    return pairs[packed].reshape(len(packed), -1) * scales[:, None]
