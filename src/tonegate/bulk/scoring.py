"""Streams a file through a classifier, here or on a Ray cluster."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import numpy as np
import pandas as pd
from tqdm import tqdm

from tonegate.bulk.inputs import comment_chunks
from tonegate.common.cluster import ordered_map
from tonegate.runtime.bundle import MANIFEST
from tonegate.runtime.classifier import Classifier, Scores
from tonegate.tables.spreadsheet import write_chunks

T = TypeVar("T")

_DECIMALS = 6


@dataclass
class Tally:
    rows: int = 0
    blank: int = 0


def score_file(
    classifier: Classifier,
    input_path: Path,
    output_path: Path,
    text_column: str | None = None,
    progress: bool = True,
    *,
    ray_address: str | None = None,
    max_bytes: int | None = None,
) -> Tally:
    """Writes the input's rows and columns, with the results beside them."""
    tally = Tally()
    read = partial(comment_chunks, input_path, text_column, max_bytes)
    # Only `frames` holds the reader, so closing it closes the input, whatever has failed.
    with closing(scored_chunks(classifier, read(), tally, progress, ray_address)) as frames:
        write_chunks(output_path, frames)
    return tally


def scored_chunks(
    classifier: Classifier,
    chunks: Iterator[tuple[pd.DataFrame, list[str]]],
    tally: Tally,
    progress: bool,
    ray_address: str | None,
) -> Generator[pd.DataFrame]:
    """Reading, scoring and the caller's writing overlap. Only texts go to a cluster."""
    waiting: deque[pd.DataFrame] = deque()

    def texts() -> Iterator[list[str]]:
        for frame, chunk in _ahead(chunks):
            waiting.append(frame)
            yield chunk

    if ray_address is None:
        results = _ahead(map(classifier.scores, texts()))
    else:
        names = [MANIFEST, *classifier.manifest.checksums]
        files = {name: (classifier.folder / name).read_bytes() for name in names}
        results = ordered_map(partial(_scorer, files), texts(), ray_address)
    with tqdm(desc="Scoring", unit=" rows", unit_scale=True, delay=1, disable=not progress) as bar:
        for scores in results:
            tally.rows += len(scores)
            tally.blank += int(np.isnan(scores[:, 0]).sum())
            bar.update(len(scores))
            yield with_results(waiting.popleft(), classifier, scores)


def with_results(frame: pd.DataFrame, classifier: Classifier, scores: Scores) -> pd.DataFrame:
    """A column of the input that has a result's name is kept, as `input_<name>`."""
    for name, values in classifier.columns(scores).items():
        kept = name
        while kept in frame.columns:
            kept = f"input_{kept}"
        frame = frame.rename(columns={name: kept})
        if isinstance(values, np.ndarray):
            frame[name] = values.astype(np.float64).round(_DECIMALS)
        else:
            frame[name] = pd.array(values, "str")
    return frame


def _scorer(files: dict[str, bytes]) -> Callable[[list[str]], Scores]:
    """The bundle travels as bytes, so workers need no shared disk."""
    with TemporaryDirectory() as folder:
        for name, content in files.items():
            (Path(folder) / name).write_bytes(content)
        return Classifier(Path(folder)).scores


def _ahead(items: Iterator[T]) -> Iterator[T]:
    """Makes the next item in a thread while the caller uses this one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
