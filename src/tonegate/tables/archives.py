"""Unpacks a compressed table, up to a limit."""

import gzip
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from tonegate.runtime.errors import TonegateError

ARCHIVES = (".gz", ".zip")
JSON_LINES = (".jsonl", ".ndjson", ".json")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")

_ALWAYS_ALLOWED = 1 << 30
_LARGEST_RATIO = 100


@contextmanager
def unpacked(path: Path, max_bytes: int | None = None) -> Iterator[Path]:
    """`path` itself, or a temporary copy of the one file inside it."""
    limit = max_bytes or max(_ALWAYS_ALLOWED, _LARGEST_RATIO * path.stat().st_size)
    with ExitStack() as stack:
        if path.suffix.lower() in ARCHIVES:
            path = _unpack(path, Path(stack.enter_context(TemporaryDirectory())), limit)
        # A workbook is read by its content, so even an .xls file may be a packed one.
        if path.suffix.lower() in WORKBOOKS and zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as workbook:
                _check_size(sum(member.file_size for member in workbook.infolist()), limit)
        yield path


def _unpack(path: Path, folder: Path, limit: int) -> Path:
    read: Callable[[int], bytes]
    with ExitStack() as stack:
        if path.suffix.lower() == ".gz":
            name, read = path.stem, stack.enter_context(gzip.open(path)).read
        else:
            archive = stack.enter_context(zipfile.ZipFile(path))
            member = _only_member(archive)
            _check_size(member.file_size, limit)
            name, read = member.filename, stack.enter_context(archive.open(member)).read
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
