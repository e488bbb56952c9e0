"""Where runs and servers keep their own files. Nothing here belongs in git."""

from pathlib import Path

STATE = Path(".tonegate")
# Each study runs in a workspace of its own under this folder.
LABS = STATE / "studies"


def state_file(name: str) -> Path:
    path = STATE / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.absolute()
