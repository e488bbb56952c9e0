"""Unpacks a compressed table, up to a limit."""

import gzip
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from tonegate.runtime.errors import TonegateError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ARCHIVES = (".gz", ".zip", ".zst")
JSON_LINES = (".jsonl", ".ndjson", ".json")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
ZIP_START = b"PK\x03\x04"
ZstdError = zstd.ZstdError

_GZIP_START, _ZSTD_START = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
# Reddit's dumps are packed with a larger window than a reader accepts by default.
_ZSTD_OPTIONS = {zstd.DecompressionParameter.window_log_max.value: 31}
_OFFICE_PARTS = {"[Content_Types].xml", "mimetype"}
_ALWAYS_ALLOWED = 1 << 30
_LARGEST_RATIO = 100


@contextmanager
def unpacked(path: Path, max_bytes: int | None = None) -> Iterator[Path]:
    """`path` itself, or a temporary copy of the one file inside it."""
    limit = max_bytes or max(_ALWAYS_ALLOWED, _LARGEST_RATIO * path.stat().st_size)
    with TemporaryDirectory() as folder:
        plain = _unpack(path, Path(folder), limit)
        if first_bytes(plain).startswith(ZIP_START):
            with zipfile.ZipFile(plain) as workbook:
                _check_size(sum(member.file_size for member in workbook.infolist()), limit)
        yield plain


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)


def _unpack(path: Path, folder: Path, limit: int) -> Path:
    read: Callable[[int], bytes]
    start = first_bytes(path)
    name = path.stem if path.suffix.lower() in ARCHIVES else path.name
    with ExitStack() as stack:
        if start.startswith(_GZIP_START):
            read = stack.enter_context(gzip.open(path)).read
        elif start.startswith(_ZSTD_START) or path.suffix.lower() == ".zst":
            read = stack.enter_context(zstd.ZstdFile(path, options=_ZSTD_OPTIONS)).read
        elif start.startswith(ZIP_START):
            archive = stack.enter_context(zipfile.ZipFile(path))
            if _OFFICE_PARTS.intersection(archive.namelist()):
                return path
            member = _only_member(archive)
            name, read = member.filename, stack.enter_context(archive.open(member)).read
        else:
            return path
        target = folder / f"table{PurePosixPath(name).suffix}"
        with target.open("wb") as file:
            while block := read(1 << 20):
                file.write(block)
                _check_size(file.tell(), limit)
    return target


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]
    if len(members) != 1:
        raise TonegateError(f"The archive holds {len(members)} files. Unpack it and name one.")
    if members[0].flag_bits & 1:
        raise TonegateError("The archive has a password. Unpack it first.")
    return members[0]


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TonegateError(
            f"It unpacks to more than the limit of {limit:,} bytes. Give it as a plain CSV file."
        )
