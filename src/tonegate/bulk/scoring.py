"""Streams a file through a classifier, here or on a Ray cluster."""

import re
import sys
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
from tqdm import tqdm

from tonegate.bulk.inputs import Comments
from tonegate.bulk.processes import judge_in_processes
from tonegate.bulk.summary import ScoringSummary
from tonegate.common.cluster import ordered_map
from tonegate.common.terminal import printable
from tonegate.runtime.classifier import Classifier
from tonegate.runtime.errors import TonegateError
from tonegate.runtime.policy import Verdicts
from tonegate.tables.csv_writer import write_csv
from tonegate.tables.grid import Dialect
from tonegate.tables.spreadsheet import write_chunks, write_json_lines

T = TypeVar("T")

_DECIMALS = 6


def score_file(
    classifier: Classifier,
    comments: Comments,
    output: Path,
    progress: bool = True,
    ray_address: str | None = None,
    processes: bool = False,
) -> ScoringSummary:
    """Writes the input's rows and columns, with the results beside them."""
    summary = ScoringSummary(classifier, comments)
    # Closing `scored` ends its threads, which must not outlive the input.
    with closing(scored_chunks(summary, progress, ray_address, processes)) as scored:
        to_xlsx = output.suffix.lower() == ".xlsx"
        frames = (_with_numbers(frame, comments) if to_xlsx else frame for frame in scored)
        write_chunks(output, frames, comments.layout)
    return summary


def print_scored(
    classifier: Classifier, comments: Comments, as_json: bool, ray_address: str | None
) -> ScoringSummary:
    """CSV or JSON Lines on standard output. On a terminal, control characters are spelt out."""
    terminal, layout = sys.stdout.isatty(), comments.layout
    summary = ScoringSummary(classifier, comments)
    with closing(scored_chunks(summary, not terminal, ray_address, processes=True)) as scored:
        frames = (f.map(_inert).rename(columns=printable) if terminal else f for f in scored)
        if as_json:
            write_json_lines(sys.stdout.buffer, frames)
        else:
            top = layout.top if layout.dialect and not terminal else []
            write_csv(sys.stdout.buffer, frames, layout.dialect or Dialect(), top, "utf-8")
    sys.stdout.buffer.flush()
    return summary


def scored_chunks(
    summary: ScoringSummary, progress: bool, ray_address: str | None, processes: bool = False
) -> Generator[pd.DataFrame]:
    """Reading, scoring and the caller's writing overlap. Only texts go to a cluster."""
    classifier, comments = summary.classifier, summary.comments
    waiting: deque[tuple[pd.DataFrame, list[str]]] = deque()

    def texts(frames: Iterator[pd.DataFrame]) -> Iterator[list[str]]:
        for frame in filter(len, frames):
            waiting.append((frame, chunk := comments.texts(frame)))
            yield chunk

    def judged(chunks: Iterator[list[str]]) -> Generator[Verdicts]:
        if ray_address is not None:
            yield from ordered_map(lambda: classifier.judge, chunks, ray_address)
        elif processes:
            with closing(judge_in_processes(classifier, chunks)) as results:
                yield from _ahead(results)
        else:
            yield from _ahead(map(classifier.judge, chunks))

    with (
        closing(_ahead(comments.frames)) as frames,
        closing(judged(texts(frames))) as results,
        tqdm(desc="Scoring", unit=" rows", unit_scale=True, delay=1, disable=not progress) as bar,
    ):
        for verdicts in results:
            frame, chunk = waiting.popleft()
            summary.add(frame.index.tolist(), chunk, verdicts)
            bar.update(len(chunk))
            yield with_results(frame, verdicts)
    if not summary.scored:
        cause = f"every cell of '{comments.column}' is blank" if summary.rows else "it has no rows"
        raise TonegateError(f"The input has nothing to score: {cause}.")


def with_results(frame: pd.DataFrame, verdicts: Verdicts) -> pd.DataFrame:
    """A column of the input that has a result's name is kept, as `input_<name>`."""
    for name, values in verdicts.columns().items():
        kept = name
        while kept in frame.columns:
            kept = f"input_{kept}"
        frame = frame.rename(columns={name: kept})
        if isinstance(values, np.ndarray):
            frame[name] = values.astype(np.float64).round(_DECIMALS)
        else:
            frame[name] = pd.array(values, "str")
    return frame


def _with_numbers(frame: pd.DataFrame, comments: Comments) -> pd.DataFrame:
    """A CSV file's plain numbers as numbers. 007 is a code, and stays text."""
    if not comments.layout.dialect:
        return frame
    mark = comments.layout.dialect.decimal
    plain = rf"-?(?:0|[1-9][0-9]{{0,14}})(?:{re.escape(mark)}[0-9]{{1,9}})?"
    for name, cells in frame.drop(columns=comments.column).select_dtypes("str").items():
        if (is_number := cells.str.fullmatch(plain)).any():
            numbers = cells.where(is_number).str.replace(mark, ".", regex=False).astype(float)
            frame[name] = cells.astype(object).mask(is_number, numbers)
    return frame


def _inert(cell: object) -> object:
    return printable(str(cell)) if isinstance(cell, str | bytes | list | dict) else cell


def _ahead(items: Iterator[T]) -> Generator[T]:
    """Makes the next item in a thread while the caller uses this one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
