"""Comments from anything that Tonegate reads: a table, lines of text, danmaku, or many parts."""

import os
import shutil
import sys
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from tonegate.common.files import matching_files, name_as_text
from tonegate.danmaku.formats import is_danmaku_file, read_danmaku
from tonegate.runtime.errors import TonegateError
from tonegate.tables.cells import column_text
from tonegate.tables.columns import find_text_column
from tonegate.tables.grid import Layout, in_chunks
from tonegate.tables.reading import OpenTable, naming, open_table

_FILE_COLUMN = "source_file"


@dataclass(frozen=True)
class Comments:
    """An open input. Its frames have the same columns."""

    layout: Layout
    column: str
    frames: Iterator[pd.DataFrame]
    files: int = 1

    def texts(self, frame: pd.DataFrame) -> list[str]:
        texts: list[str] = column_text(frame[self.column]).tolist()
        return texts


def comment_chunks(path: Path, text_column: str | None) -> Iterator[tuple[pd.DataFrame, list[str]]]:
    """Each chunk of rows, with its texts."""
    with open_comments(path, text_column) as comments:
        for frame in comments.frames:
            yield frame, comments.texts(frame)


@contextmanager
def open_comments(
    path: Path, text_column: str | None, max_bytes: int | None = None
) -> Iterator[Comments]:
    """`path` is a file, a folder or a pattern."""
    if not (files := matching_files(path)):
        raise TonegateError(f"{path} {'holds no files' if path.is_dir() else 'is missing'}.")
    opened = (
        _open_file(path, text_column, max_bytes)
        if files == [path]
        else _open_parts(files, text_column)
    )
    with opened as (layout, frames):
        first = next(frames)
        with naming(path):
            column = find_text_column(first, text_column)
        yield Comments(layout, column, chain([first], frames), len(files))


@contextmanager
def as_file(source: Path | None) -> Iterator[Path]:
    """Standard input or a named pipe becomes a temporary file, to be read like any other."""
    if source and not source.is_fifo():
        yield source
        return
    with TemporaryDirectory() as folder:
        path = Path(folder) / "stdin"
        with source.open("rb") if source else sys.stdin.buffer as stream, path.open("wb") as file:
            shutil.copyfileobj(stream, file)
        try:
            yield path
        except TonegateError as error:
            raise TonegateError(str(error).replace(str(path), "The input")) from error


@contextmanager
def _open_file(
    path: Path, text_column: str | None, max_bytes: int | None = None
) -> Iterator[OpenTable]:
    if is_danmaku_file(path):
        table = read_danmaku(path)
        yield Layout(), in_chunks(table.set_axis(range(1, len(table) + 1)))
    else:
        with open_table(path, text_column, max_bytes=max_bytes) as opened:
            yield opened


@contextmanager
def _open_parts(files: list[Path], text_column: str | None) -> Iterator[OpenTable]:
    """One table with every part's columns. Each part is checked before any is scored."""
    layouts, column = {}, ""
    shapes: list[pd.DataFrame] = []
    for file in files:
        with _open_file(file, text_column) as (layout, frames), naming(file):
            if len(first := next(frames)):
                # The first part that has rows tells the text column, and the rest must have it.
                column = column or find_text_column(first, text_column)
                if column not in first:
                    raise TonegateError(f"It lacks the column '{column}', which other parts have.")
                layouts[file] = layout
                shapes.append(first.head(1).copy())
    if not shapes:
        raise TonegateError(f"None of the {len(files)} files has any rows.")
    types = pd.concat(shapes).dtypes
    root, label = os.path.commonpath([file.absolute().parent for file in files]), _FILE_COLUMN
    while label in types:
        label = f"_{label}"

    def read() -> Generator[pd.DataFrame]:
        for file in layouts:
            name = name_as_text(file.absolute().relative_to(root).as_posix())
            with _open_file(file, text_column) as (_, frames):
                for frame in frames:
                    blank = pd.Series([None] * len(frame), frame.index, object)
                    whole = pd.DataFrame({key: frame.get(key, blank) for key in types.index})
                    yield whole.astype(types).assign(**{label: name})

    layout = next(iter(layouts.values()))
    with closing(read()) as joined:
        yield replace(layout, top=[], workbook=None, sheet=None), joined
