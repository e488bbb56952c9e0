"""A scored file on standard output: CSV or JSON Lines in a pipe, inert text on a terminal."""

import sys
from contextlib import closing

from tonegate.bulk.inputs import Comments
from tonegate.bulk.scoring import scored_chunks
from tonegate.bulk.summary import ScoringSummary
from tonegate.common.terminal import printable
from tonegate.runtime.classifier import Classifier
from tonegate.tables.csv_writer import write_csv
from tonegate.tables.grid import Dialect
from tonegate.tables.spreadsheet import write_json_lines


def print_scored(
    classifier: Classifier, comments: Comments, as_json: bool, ray_address: str | None
) -> ScoringSummary:
    terminal, layout = sys.stdout.isatty(), comments.layout
    summary = ScoringSummary(classifier, comments)
    with closing(scored_chunks(summary, not terminal, ray_address)) as scored:
        frames = (f.map(_inert).rename(columns=printable) if terminal else f for f in scored)
        if as_json:
            write_json_lines(sys.stdout.buffer, frames)
        else:
            top = layout.top if layout.dialect and not terminal else []
            write_csv(sys.stdout.buffer, frames, layout.dialect or Dialect(), top, "utf-8")
    sys.stdout.buffer.flush()
    return summary


def _inert(cell: object) -> object:
    return printable(str(cell)) if isinstance(cell, str | bytes | list | dict) else cell
