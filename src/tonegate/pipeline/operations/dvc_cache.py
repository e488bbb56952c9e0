"""Deletes from DVC's cache: what earlier runs left, and what holds a forgotten comment.

`dvc gc` cannot be used: it would also delete earlier versions of data and corrections.
"""

import json
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path

import yaml

from tonegate.common.files import write_json
from tonegate.common.workspace import LABELS, RAW
from tonegate.pipeline.operations.dvc_command import run_dvc
from tonegate.pipeline.operations.git import ask_git
from tonegate.pipeline.operations.state import STATE

_LOCK = Path("dvc.lock")
# A cache elsewhere may be shared, so old outputs there are left alone.
_OWN_CACHE = Path(".dvc/cache")
_HASH = re.compile(r"\b[0-9a-f]{32}(?:\.dir)?")
_KEPT_RUNS = 3
_TOKENS = "tokens.npy"


class _Cache:
    """The layout that DVC documents: a file for each hash, and a listing for each folder."""

    def __init__(self, root: Path) -> None:
        self.files = {path.parent.name + path.name: path for path in root.glob("files/md5/*/*")}
        # By a folder's hash: the hash and the name of each file in it.
        self.folders = {
            md5: {member["md5"]: member["relpath"] for member in json.loads(path.read_bytes())}
            for md5, path in self.files.items()
            if md5.endswith(".dir")
        }

    def with_members(self, hashes: set[str]) -> set[str]:
        return hashes.union(*(self.folders.get(md5, ()) for md5 in hashes))

    def delete(self, hashes: set[str]) -> int:
        for md5 in (present := hashes & self.files.keys()):
            # Windows deletes no file that is read-only.
            self.files[md5].chmod(0o600)
            self.files[md5].unlink()
        return len(present)


def delete_old_outputs(task: str) -> None:
    """Call it once for each new version. What dvc.lock names, now or in any commit, stays."""
    if not (_LOCK.is_file() and _OWN_CACHE.is_dir()):
        return
    record, lock = STATE / "outputs" / f"{task}.json", _LOCK.read_text("utf-8")
    stages = yaml.safe_load(lock)["stages"]
    own = (stage for name, stage in stages.items() if name.endswith(f"@{task}"))
    runs = json.loads(record.read_bytes()) if record.is_file() else []
    runs.append([out["md5"] for stage in own for out in stage.get("outs", []) if "md5" in out])
    write_json(record, runs[-_KEPT_RUNS:])
    if not (old := {md5 for run in runs[:-_KEPT_RUNS] for md5 in run}):
        return
    recent = "".join(path.read_text("utf-8") for path in record.parent.glob("*.json"))
    committed = ask_git("log", "--all", "-p", "-m", "--no-color", "--format=", "--", _LOCK.name)
    cache = _Cache(_OWN_CACHE)
    # A file that another folder holds too is stored once.
    needed = set(_HASH.findall(lock + recent + committed)) | (cache.folders.keys() - old)
    cache.delete(cache.with_members(old - needed) - cache.with_members(needed))


def purge_cache(workspace: Path, is_unwanted: Callable[[Path, str], bool]) -> Iterator[str]:
    """`is_unwanted` takes a cached file, and the name that it had if that is known."""
    if not (workspace / ".dvc").is_dir():
        return
    with chdir(workspace):
        root = Path(run_dvc("cache", "dir").splitlines()[-1])
    cache = _Cache(root)
    names = {md5: name for members in cache.folders.values() for md5, name in members.items()}
    # The user's data as it is now, of which this may be the only copy.
    current = {
        md5: folder
        for folder in (RAW, LABELS)
        if (pointer := workspace / folder.with_suffix(".dvc")).is_file()
        for md5 in cache.with_members(set(_HASH.findall(pointer.read_text("utf-8"))))
    }
    unwanted = {
        md5
        for md5, path in cache.files.items()
        if md5 not in cache.folders and is_unwanted(path, Path(names.get(md5, "")).name)
    }
    if doomed := unwanted - current.keys():
        count = cache.delete(doomed | {md5 for md5, name in names.items() if name == _TOKENS})
        # Or DVC would try to restore a stage from what is gone.
        shutil.rmtree(root / "runs", ignore_errors=True)
        yield f"Deleted {count:,} files from DVC's cache in {root}"
    for md5 in sorted(unwanted & current.keys()):
        yield (
            f"DVC's cache keeps its copy of your {current[md5] / names[md5]}. Edit that file, "
            f"run `dvc add {current[md5].as_posix()}`, and forget the comment again."
        )
