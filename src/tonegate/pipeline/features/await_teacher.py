"""Copies a teacher task's manifest, which gives DVC the edge from teacher to student."""

import sys
from pathlib import Path

from tonegate.common.files import replacing

if __name__ == "__main__":
    manifest, copy = map(Path, sys.argv[1:])
    with replacing(copy) as partial:
        partial.write_bytes(manifest.read_bytes())
