"""The one table reader: ingest, predict, label import and uploads all use it."""

import gzip
import json
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from tonegate.runtime.errors import TonegateError
from tonegate.tables.archives import JSON_LINES, WORKBOOKS, unpacked
from tonegate.tables.columns import names_text
from tonegate.tables.delimited import delimited_rows, open_text, starts_with_header
from tonegate.tables.grid import CHUNK_ROWS, HEAD_ROWS, Row, chunks, grid_chunks
from tonegate.tables.json_records import json_chunks

_DAMAGED = (
    *(CalamineError, EOFError, gzip.BadGzipFile, NotImplementedError),
    *(pa.ArrowException, zipfile.BadZipFile, zlib.error),
)


def read_table(
    path: Path, text_column: str | None = None, *, quoted: bool = True, max_bytes: int | None = None
) -> pd.DataFrame:
    """Every cell as text, blanks as "". The index is the row's number in the file."""
    frames = iter_table(path, text_column, quoted=quoted, max_bytes=max_bytes)
    return pd.concat(map(as_text, frames))


def iter_table(
    path: Path, text_column: str | None = None, *, quoted: bool = True, max_bytes: int | None = None
) -> Generator[pd.DataFrame]:
    """At least one chunk, all with the same columns. Parquet and JSON keep their types.

    `text_column` helps to find the header; `max_bytes` limits what an archive may unpack to.
    """
    if not path.is_file():
        raise TonegateError(f"{path} is {'a folder' if path.is_dir() else 'missing'}: give a file.")
    with naming(path), unpacked(path, max_bytes) as plain:
        suffix = plain.suffix.lower()
        if suffix == ".parquet":
            yield from _parquet(plain)
        elif suffix in WORKBOOKS:
            yield from grid_chunks(_sheet_rows(plain, text_column), text_column)
        elif suffix in (".txt", "", *JSON_LINES):
            yield from _by_first_line(plain, text_column, quoted)
        else:
            yield from _delimited(plain, text_column, quoted)


def as_text(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for name, column in frame.items():
        if not isinstance(column.dtype, pd.StringDtype):
            frame[name] = pd.Series(list(map(_cell_text, column.tolist())), frame.index, "str")
    return frame


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name on what goes wrong while it is read."""
    try:
        yield
    except TonegateError as error:
        if str(error).startswith(str(path)):
            raise
        raise TonegateError(f"{path}: {error}") from error
    except UnicodeError as error:
        raise TonegateError(
            f"{path} is not text in one encoding (UTF-8, UTF-16, GBK or Windows-1252). "
            "Check that its extension is right, or save it again as UTF-8."
        ) from error
    except _DAMAGED as error:
        raise TonegateError(f"{path} is damaged, or not what its name says: {error}") from error


def _delimited(path: Path, text_column: str | None, quoted: bool) -> Iterator[pd.DataFrame]:
    with open_text(path) as file:
        yield from grid_chunks(delimited_rows(file, text_column, quoted), text_column)


def _by_first_line(path: Path, text_column: str | None, quoted: bool) -> Iterator[pd.DataFrame]:
    with open_text(path) as file:
        first = next(filter(str.strip, file), "").strip()
        if path.suffix.lower() in JSON_LINES or (not path.suffix and first.startswith('{"')):
            yield from json_chunks(file, first.startswith("["), text_column)
        elif starts_with_header(first, text_column):
            yield from _delimited(path, text_column, quoted)
        else:
            file.seek(0)
            lines = ((n, [line.rstrip("\n")], len(line)) for n, line in enumerate(file, 1))
            yield from chunks(lines, ["text"])


def _parquet(path: Path) -> Iterator[pd.DataFrame]:
    with path.open("rb") as raw, pq.ParquetFile(raw, buffer_size=1 << 20, pre_buffer=False) as file:
        batches = file.iter_batches(CHUNK_ROWS // 2)
        done = 0
        for batch in batches if file.metadata.num_rows else [file.schema_arrow.empty_table()]:
            frame = batch.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
            yield frame.set_axis(range(done + 1, done + len(frame) + 1))
            done += len(frame)


def _sheet_rows(path: Path, text_column: str | None) -> Iterator[Row]:
    """The first sheet with a text column, or else the first that holds anything."""
    chosen: list[Row] = []
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            rows = [list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
            if any(names_text(row, text_column) for row in rows[:HEAD_ROWS]):
                return iter(rows)
            chosen = chosen or rows
    return iter(chosen)


def _cell_text(cell: object) -> str:
    if isinstance(cell, str):
        # JSON can hold half an emoji, which UTF-8 cannot.
        return cell if cell.isascii() else cell.encode(errors="replace").decode()
    if cell is None or cell is pd.NA or cell != cell:
        return ""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    if isinstance(cell, dict | list):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return cell.decode() if isinstance(cell, bytes) else str(cell)
