"""Deletes what earlier runs left in DVC's cache, which would otherwise grow with every version.

`dvc gc` cannot be used: it would also delete earlier versions of data and corrections.
"""

import json
import re
import shutil
import subprocess
from pathlib import Path

import yaml

from tonegate.common.files import write_json
from tonegate.pipeline.operations.state import STATE

_LOCK = Path("dvc.lock")
# The layout that DVC documents. A cache elsewhere may be shared, and is left alone.
_CACHE = Path(".dvc/cache/files/md5")
_HASH = re.compile(r"\b[0-9a-f]{32}(?:\.dir)?")
_KEPT_RUNS = 3


def delete_old_outputs(task: str) -> None:
    """Call it once for each new version. What dvc.lock names, now or in any commit, stays."""
    if not (_LOCK.is_file() and _CACHE.is_dir()):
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
    needed = set(_HASH.findall(lock + recent + _committed_locks()))
    old -= needed
    # A file that another folder holds too is stored once.
    folders = {path.parent.name + path.name for path in _CACHE.glob("*/*.dir")}
    for md5 in _with_members(old) - _with_members(needed | (folders - old)):
        if (path := _path(md5)).exists():
            # Windows deletes no file that is read-only.
            path.chmod(0o600)
            path.unlink()


def _committed_locks() -> str:
    if not shutil.which("git"):
        return ""
    command = ["git", "log", "--all", "--patch", "-m", "--no-color", "--format=", "--", _LOCK.name]
    return subprocess.run(command, capture_output=True, text=True, errors="replace").stdout


def _with_members(hashes: set[str]) -> set[str]:
    listings = filter(Path.is_file, (_path(md5) for md5 in hashes if md5.endswith(".dir")))
    return hashes | {own["md5"] for path in listings for own in json.loads(path.read_bytes())}


def _path(md5: str) -> Path:
    return _CACHE / md5[:2] / md5[2:]
