"""`tonegate init`: the pipeline, the flows and the sample, for someone who has no clone."""

import re
import shutil
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from tonegate.common.files import replacing
from tonegate.common.settings import PARAMS
from tonegate.pipeline.operations.code_link import LINK, PACKAGE, renew_link
from tonegate.pipeline.operations.git import ask_git, git
from tonegate.pipeline.operations.state import STATE
from tonegate.runtime.errors import TonegateError

# pyproject.toml puts the same paths into the wheel.
STARTER = (
    ".dvc/.gitignore",
    ".dvc/config",
    ".dvcignore",
    ".gitignore",
    "data/behaviour",
    "data/sample",
    "data/written",
    "dvc.yaml",
    "flows",
    "params.yaml",
    "studies.yaml",
)

_TIED_TO_CODE = ("dvc.yaml", "flows")


def set_aside_old_pipeline(folder: Path) -> list[Path]:
    """Moves the files that no longer match the installed code, and returns their new places."""
    if not (folder / PARAMS).is_file():
        raise TonegateError(f"{folder} has no {PARAMS}, so there is no workspace to upgrade.")
    aside = folder / STATE / f"before-upgrade-{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
    moved = []
    for name, content in _starter_files():
        old = folder / name
        if name.parts[0] in _TIED_TO_CODE and old.is_file() and old.read_bytes() != content:
            (aside / name).parent.mkdir(parents=True, exist_ok=True)
            moved.append(old.replace(aside / name))
    return moved


def create_workspace(folder: Path) -> list[Path]:
    """Returns the files that were there already with other contents. Those are left as they are."""
    if folder.exists() and not folder.is_dir():
        raise TonegateError(f"{folder} is a file. Give a folder for the workspace.")
    written, kept = [], []
    for name, content in _starter_files():
        if not (folder / name).exists():
            with replacing(folder / name) as partial:
                partial.write_bytes(content)
            written.append(name)
        elif (folder / name).read_bytes() != content:
            kept.append(name)
    renew_link(folder / LINK)
    _start_git(folder, written)
    allow_dvc_without_git(folder)
    return kept


def allow_dvc_without_git(folder: Path) -> None:
    """DVC refuses to run outside a git repository unless it is told that there is none."""
    here = folder.resolve()
    if any((parent / ".git").exists() for parent in (here, *here.parents)):
        return
    local = folder / ".dvc/config.local"
    if not local.exists():
        with replacing(local) as partial:
            partial.write_bytes(b"[core]\n    no_scm = true\n")


def _starter_files() -> Iterator[tuple[Path, bytes]]:
    packaged = PACKAGE / "starter"
    # An editable install runs from the clone, which has the originals.
    root = packaged if packaged.is_dir() else PACKAGE.parents[1]
    for entry in STARTER:
        for path in [root / entry, *sorted((root / entry).rglob("*"))]:
            if not path.is_file() or path.parent.name == "__pycache__":
                continue
            content = path.read_bytes()
            if entry == "params.yaml":
                content = re.sub(rb"(?m)^code: \S+", f"code: {LINK.as_posix()}".encode(), content)
            yield path.relative_to(root), content


def _start_git(folder: Path, written: list[Path]) -> None:
    """DVC's experiments need a commit. A repository that is there already is left to its owner."""
    if not shutil.which("git") or (folder / ".git").exists():
        return
    is_inside = ask_git("rev-parse", "--git-dir", folder=folder)
    if not is_inside or ask_git("check-ignore", "dvc.yaml", folder=folder):
        git("init", folder=folder)
        git("add", "--force", "--", *map(str, written), folder=folder)
        git("commit", "--allow-empty", "--message", "Start a Tonegate workspace", folder=folder)
