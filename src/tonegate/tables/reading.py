"""The one table reader: ingest, predict, label import and uploads all use it."""

import gzip
import mimetypes
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, TextIO

import chardet
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, PasswordError

from tonegate.common.text import open_text
from tonegate.runtime.errors import TonegateError
from tonegate.tables import grid
from tonegate.tables.archives import JSON_LINES, ZIP_START, ZstdError, first_bytes, unpacked
from tonegate.tables.cells import as_text
from tonegate.tables.columns import TextColumnError
from tonegate.tables.delimited import delimited_chunks, starts_as_table
from tonegate.tables.grid import Layout, chunks
from tonegate.tables.json_records import JSON_START, json_chunks
from tonegate.tables.sheets import sheet_chunks

# A file's layout, and at least one chunk of its rows. The chunks have the same columns.
OpenTable = tuple[Layout, Iterator[pd.DataFrame]]

_DAMAGED = (
    *(CalamineError, EOFError, gzip.BadGzipFile, NotImplementedError),
    *(pa.ArrowException, zipfile.BadZipFile, zlib.error, ZstdError),
)
_OLD_OFFICE_START = b"\xd0\xcf\x11\xe0"
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|rss|table)[\s>]", re.IGNORECASE)
_KINDS = {"image": "a picture", "audio": "a sound", "video": "a video"}
_REMEDY = "Give the comments as CSV, xlsx, JSON or Parquet."


def read_table(
    path: Path, text_column: str | None = None, *, quoted: bool = True, max_bytes: int | None = None
) -> pd.DataFrame:
    """Every cell as text, blanks as "". The index is the row's number in the file."""
    with open_table(path, text_column, quoted=quoted, max_bytes=max_bytes) as (layout, frames):
        table = pd.concat(map(as_text, frames))
    # A text must not differ by the system that saved its file.
    for name in table.columns if layout.dialect else []:
        if table[name].str.contains("\r", regex=False).any():
            table[name] = table[name].str.replace("\r\n?", "\n", regex=True)
    return table


@contextmanager
def open_table(
    path: Path, text_column: str | None = None, *, quoted: bool = True, max_bytes: int | None = None
) -> Iterator[OpenTable]:
    """Reads a file by its content. Workbooks, Parquet and JSON keep their types.

    `text_column` helps to find the header; `max_bytes` limits what an archive may unpack to.
    """
    if not path.is_file():
        raise TonegateError(f"{path} is {'a folder' if path.is_dir() else 'missing'}: give a file.")

    def named(frames: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        with naming(path):
            yield from frames

    with ExitStack() as stack:
        with naming(path):
            plain = stack.enter_context(unpacked(path, max_bytes))
            file = stack.enter_context(plain.open("rb"))
            start = first_bytes(plain)
            if not start.startswith(_OLD_OFFICE_START):
                _refuse_other_media(start)
            if start.startswith(b"PAR1"):
                layout, frames = Layout(), _parquet(file)
            elif start.startswith((ZIP_START, _OLD_OFFICE_START)):
                layout, frames = sheet_chunks(plain, text_column)
            else:
                text, suffix = stack.enter_context(open_text(file)), plain.suffix.lower()
                layout, frames = _text(text, suffix, text_column, quoted)
                layout = replace(layout, suffix=suffix, encoding=text.encoding.lower())
        yield layout, named(frames)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name on what goes wrong while it is read."""
    try:
        yield
    except TonegateError as error:
        if str(error).startswith(str(path)):
            raise
        if isinstance(error, TextColumnError):
            raise TextColumnError(f"{path}: {error.reason}", error.candidates) from error
        raise TonegateError(f"{path}: {error}") from error
    except UnicodeError as error:
        raise TonegateError(
            f"{path} is not text in one encoding. If it is a table, save it again as UTF-8."
        ) from error
    except PasswordError as error:
        raise TonegateError(f"{path} has a password. Save a copy without one.") from error
    except _DAMAGED as error:
        raise TonegateError(f"{path} is damaged or cut short: {error}") from error


def _refuse_other_media(start: bytes) -> None:
    media = chardet.detect(start)["mime_type"] or ""
    if media == "application/octet-stream" and 0 in start:
        raise TonegateError(f"It is neither text nor a table that Tonegate reads. {_REMEDY}")
    if not re.match("text/|.*(/zip|octet-stream|parquet|sheet)", media):
        other = f"a file of type {mimetypes.guess_extension(media) or media}"
        kind = _KINDS.get(media.partition("/")[0], other)
        raise TonegateError(f"It is {kind}, not a table. {_REMEDY}")


def _text(file: TextIO, suffix: str, text_column: str | None, quoted: bool) -> OpenTable:
    start = file.read(4096)
    file.seek(0)
    if markup := _MARKUP.match(start):
        kind = "XML" if markup[1].lower() in ("?xml", "rss") else "a web page"
        raise TonegateError(f"It is {kind}, not a table that Tonegate reads. {_REMEDY}")
    if suffix in JSON_LINES or JSON_START.match(start):
        return Layout(), json_chunks(file, text_column, suffix in (".jsonl", ".ndjson"))
    if suffix not in (".txt", "") or starts_as_table(start, text_column):
        return delimited_chunks(file, text_column, quoted)
    lines = ((n, [line.rstrip("\r\n")], len(line)) for n, line in enumerate(file, 1))
    return Layout(plain_lines=True), chunks(lines, ["text"])


def _parquet(raw: BinaryIO) -> Iterator[pd.DataFrame]:
    file = pq.ParquetFile(raw, buffer_size=1 << 20, pre_buffer=False)
    batches = file.iter_batches(grid.CHUNK_ROWS)
    done = 0
    for batch in batches if file.metadata.num_rows else [file.schema_arrow.empty_table()]:
        frame = batch.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
        yield frame.set_axis(range(done + 1, done + len(frame) + 1))
        done += len(frame)
