"""Writing files whole or not at all."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a hidden neighbour of `path`, which takes its place if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        try:
            partial.replace(path)
        except PermissionError as error:
            # Windows refuses while another program, such as Excel, has the file open.
            raise PermissionError(
                f"Cannot replace {path}. If it is open in another program, close it."
            ) from error
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: object) -> None:
    with replacing(path) as partial:
        text = json.dumps(value, indent=1, ensure_ascii=False) + "\n"
        partial.write_bytes(text.encode(errors="backslashreplace"))


def name_as_text(name: str) -> str:
    """A file's name need not be valid Unicode, which tables and pages must be."""
    return name.encode(errors="surrogateescape").decode(errors="replace")
