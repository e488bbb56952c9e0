"""Sources and teachers give cells. This merges them into what training aims for."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tonegate.runtime.bundle import Kind
from tonegate.runtime.windows import Integers

Matrix = NDArray[np.float32]

# A source with one kind of row would otherwise get an endless offset, and teach nothing.
_LARGEST_OFFSET = 1.5
# A small source's base rate is pulled towards the task's, as if it had this many such rows more.
_PRIOR_ROWS = 20


@dataclass(frozen=True)
class Cells:
    """What one source or teacher says of some examples. An example may occur more than once."""

    examples: Integers
    # (len(examples), labels), from 0 to 1; NaN where it says nothing.
    values: Matrix
    weight: float
    # (labels,), added to the logits of these cells in training only. See `source_offsets`.
    offsets: Matrix | float = 0.0
    # However far it outweighs the others in a value, it gives the cell no more weight than this.
    limit: float = np.inf


@dataclass(frozen=True)
class Targets:
    """Each is (examples, labels). A cell that nobody gave has the value NaN and the weight 0."""

    values: Matrix
    weights: Matrix
    offsets: Matrix


def merge_cells(given: Iterable[Cells], examples: int, labels: int) -> Targets:
    """A cell's value is the weighted mean of what was said, and its weight is the largest one.

    For example, a source's 1 at weight 1 and a teacher's 0.5 at weight 0.25 give 0.9 at weight 1.
    """
    values, offsets, total, largest = np.zeros((4, examples, labels), np.float32)
    for cells in given:
        weights = np.float32(cells.weight) * ~np.isnan(cells.values)
        np.add.at(values, cells.examples, weights * np.nan_to_num(cells.values))
        np.add.at(offsets, cells.examples, weights * cells.offsets)
        np.add.at(total, cells.examples, weights)
        np.maximum.at(largest, cells.examples, weights.clip(max=cells.limit))
    total[total == 0] = np.nan
    return Targets(values / total, largest, np.nan_to_num(offsets / total))


def source_offsets(values: pd.DataFrame, sources: "pd.Series[str]", kind: Kind) -> pd.DataFrame:
    """A row a source: how far its base rates lie from those of all sources together, as logits.

    Training adds these to the network's logits. The network then gains nothing by learning from a
    text's style which source it is from, and how often that source's rows have a label.
    """
    pooled = values.mean().fillna(0.5).clip(1e-4, 1 - 1e-4)
    by_source = values.groupby(sources)
    rates = (by_source.sum() + _PRIOR_ROWS * pooled) / (by_source.count() + _PRIOR_ROWS)
    ratios = rates / pooled
    if kind == "multi_label":
        ratios *= (1 - pooled) / (1 - rates)
    return ratios.map(np.log).clip(-_LARGEST_OFFSET, _LARGEST_OFFSET).astype("float32")
