"""Comments from any file that Tonegate reads: a table, lines of text, or danmaku."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import pandas as pd

from tonegate.danmaku.formats import is_danmaku_file, read_danmaku
from tonegate.tables.columns import find_text_column
from tonegate.tables.reading import as_text, iter_table, naming


def comment_chunks(
    path: Path, text_column: str | None, max_bytes: int | None = None
) -> Iterator[tuple[pd.DataFrame, list[str]]]:
    """Each chunk of rows, with its texts."""
    if path.is_file() and is_danmaku_file(path):
        yield _with_texts(read_danmaku(path), path, text_column)
        return
    # Closed even after a fault, or Windows could not delete an upload or a spooled stream.
    with closing(iter_table(path, text_column, max_bytes=max_bytes)) as frames:
        for frame in frames:
            yield _with_texts(frame, path, text_column)


def _with_texts(
    frame: pd.DataFrame, path: Path, text_column: str | None
) -> tuple[pd.DataFrame, list[str]]:
    with naming(path):
        column = find_text_column(frame.columns, text_column)
    return frame, as_text(frame[[column]])[column].tolist()


@contextmanager
def spooled(stream: BinaryIO) -> Iterator[Path]:
    """A stream as a temporary file, so that it is read like any other."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "stdin"
        with path.open("wb") as file:
            shutil.copyfileobj(stream, file)
        yield path
