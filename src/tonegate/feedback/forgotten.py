"""The comments that no run may learn from again, as a file of their hashes."""

import hashlib
import unicodedata
from collections.abc import Collection
from pathlib import Path

from tonegate.common.files import replacing

FORGOTTEN = Path("data/forgotten.txt")

_HEADING = b"# Hashes of the comments given to `tonegate forget`. Runs leave those comments out."
# Unicode normalisation takes quadratic time on a run of combining marks, so it gets short pieces.
_PIECE = 1000


def folded(text: str) -> str:
    """Without case, width or spacing. Stored hashes depend on this, so it must never change."""
    text = " ".join(text.split())
    if not text.isascii():
        pieces = (text[at : at + _PIECE] for at in range(0, len(text), _PIECE))
        text = "".join(unicodedata.normalize("NFKC", piece) for piece in pieces)
    return text.casefold()


def forgotten_hashes() -> set[str]:
    # A study trains in a folder below its workspace.
    files = (folder / FORGOTTEN for folder in (Path.cwd(), *Path.cwd().parents))
    lines = (line for file in files if file.is_file() for line in file.read_bytes().splitlines())
    return {line.strip().decode() for line in lines if line.strip().isalnum()}


def are_forgotten(texts: Collection[str]) -> list[bool]:
    hashes = forgotten_hashes()
    return [_hash(text) in hashes for text in texts] if hashes else [False] * len(texts)


def add_forgotten(text: str) -> None:
    if not are_forgotten([text])[0]:
        earlier = FORGOTTEN.read_bytes() if FORGOTTEN.exists() else _HEADING
        with replacing(FORGOTTEN) as partial:
            partial.write_bytes(b"\n".join([earlier.rstrip(), _hash(text).encode(), b""]))


def _hash(text: str) -> str:
    return hashlib.sha256(folded(text).encode(errors="replace")).hexdigest()
