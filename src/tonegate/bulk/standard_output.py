"""A scored file on standard output: CSV or JSON Lines in a pipe, inert text on a terminal."""

import sys
from pathlib import Path

from tonegate.bulk.inputs import comment_chunks
from tonegate.bulk.scoring import Tally, scored_chunks
from tonegate.common.terminal import printable
from tonegate.runtime.classifier import Classifier
from tonegate.tables.spreadsheet import write_csv, write_json_lines


def print_scored(
    classifier: Classifier,
    path: Path,
    text_column: str | None,
    as_json: bool,
    ray_address: str | None,
) -> None:
    terminal = sys.stdout.isatty()
    chunks = comment_chunks(path, text_column)
    frames = scored_chunks(classifier, chunks, Tally(), not terminal, ray_address)
    if terminal:
        frames = (frame.map(_inert).rename(columns=printable) for frame in frames)
    (write_json_lines if as_json else write_csv)(sys.stdout.buffer, frames)
    sys.stdout.buffer.flush()


def _inert(cell: object) -> object:
    return printable(str(cell)) if isinstance(cell, str | bytes | list | dict) else cell
