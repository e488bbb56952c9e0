"""Comments from any file that Tonegate reads: a table, lines of text, or danmaku."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import pandas as pd

from tonegate.sources.danmaku import is_danmaku_file, read_danmaku
from tonegate.sources.tables import as_text, find_text_column, iter_table, naming


def comment_chunks(
    path: Path, text_column: str | None, max_bytes: int | None = None
) -> Iterator[tuple[pd.DataFrame, list[str]]]:
    """Each chunk of rows, with its texts."""
    danmaku = path.is_file() and is_danmaku_file(path)
    frames = [read_danmaku(path)] if danmaku else iter_table(path, text_column, max_bytes=max_bytes)
    for frame in frames:
        with naming(path):
            column = find_text_column(frame.columns, text_column)
        yield frame, as_text(frame[[column]])[column].tolist()


@contextmanager
def spooled(stream: BinaryIO) -> Iterator[Path]:
    """A stream as a temporary file, so that it is read like any other."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "stdin"
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file)
        yield path
