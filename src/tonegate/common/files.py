"""Finding files, and writing them whole or not at all."""

import errno
import glob
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# Hidden files, Spark's _SUCCESS, and what Excel and Windows leave beside a user's files.
_NOT_DATA = re.compile(r"\.|~\$|_(SUCCESS|(common_)?metadata)$|Thumbs\.db$|desktop\.ini$")


def matching_files(path: Path) -> list[Path]:
    """The file itself, or the files in a folder or under a pattern, with part-2 before part-10."""
    if path.exists() and not path.is_dir():
        return [path]
    # Windows' shells leave *.csv to the program. Brackets are common in names, so stay as typed.
    pattern = str(path).replace("[", "[[]")
    files = set()
    for match in [path] if path.is_dir() else map(Path, glob.glob(pattern, recursive=True)):  # noqa: PTH207
        below = glob.glob("**", root_dir=match, recursive=True) if match.is_dir() else []  # noqa: PTH207
        files.update([match, *(match / name for name in below)])
    data = (file for file in files if file.is_file() and not _NOT_DATA.match(file.name))
    return sorted(data, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.as_posix()))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a hidden neighbour of `path`, which takes its place if the block ends well.

    Whoever could not read the earlier file cannot read the new one.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        if earlier := path.stat() if path.is_file() else None:
            partial.touch(0o600)
        yield partial
        if earlier:
            # Windows has no groups, and some file systems have no modes.
            with suppress(OSError, AttributeError):
                shutil.chown(partial, group=earlier.st_gid)
            with suppress(OSError):
                partial.chmod(earlier.st_mode)
        try:
            partial.replace(path)
        except PermissionError as error:
            # Windows refuses while another program, such as Excel, has the file open.
            raise PermissionError(
                f"Cannot replace {path}. If it is open in another program, close it."
            ) from error
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise OSError(f"Cannot write {path}: {error.strerror}") from error
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: object) -> None:
    with replacing(path) as partial:
        text = json.dumps(value, indent=1, ensure_ascii=False) + "\n"
        partial.write_bytes(text.encode(errors="backslashreplace"))


def name_as_text(name: str) -> str:
    """A file's name need not be valid Unicode, which tables and pages must be."""
    return name.encode(errors="surrogateescape").decode(errors="replace")
