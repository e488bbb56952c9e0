"""The one place where users' bytes become text."""

import io
from functools import partial
from itertools import islice
from typing import BinaryIO, TextIO

import chardet

# Unicode, and code pages in which Excel saves CSV files. Arabic's is left out: it has a letter for
# every byte, so it would claim any UTF-8 file with one bad byte.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("gb18030", "big5", "cp932", "cp949", "cp1250", "cp1251", "cp1252", "cp1254"),
)
_PIECE_BYTES = 4096
_EVIDENCE_PIECES = 200


def open_text(file: BinaryIO, errors: str = "strict") -> TextIO:
    """The file from its start, with line ends as they are. Closing the text closes the file."""
    # Plain ASCII says nothing about an encoding, and chardet reads only the start of its input.
    pieces = iter(partial(file.readline, _PIECE_BYTES), b"")
    evidence = b"".join(islice((p for p in pieces if not p.isascii() or 0 in p), _EVIDENCE_PIECES))
    file.seek(0)
    found = chardet.detect(evidence, include_encodings=_ENCODINGS, no_match_encoding=None)
    return io.TextIOWrapper(file, found["encoding"] or "utf-8", errors, newline="")


def decode(data: bytes) -> str:
    """A bad byte costs one character."""
    return open_text(io.BytesIO(data), "replace").read()
