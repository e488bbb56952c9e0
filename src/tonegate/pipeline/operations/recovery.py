"""DVC rewrites two files in place, so a kill or a full disk can leave it unable to start."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil
from dvc.dvcfile import Lockfile
from dvc.exceptions import DvcException
from dvc.utils.serialize import load_yaml

from tonegate.pipeline.operations.state import state_file

_RECORD = Path("dvc.lock")
_PATH_LOCKS = Path(".dvc/tmp/rwlock")


def recover(log: Callable[[str], None]) -> None:
    if _PATH_LOCKS.is_file():
        if _is_held(_PATH_LOCKS):
            return
        _PATH_LOCKS.unlink()
    if _RECORD.is_file() and not _is_readable(_RECORD):
        kept = _RECORD.replace(state_file("dvc.lock.damaged"))
        log(f"{_RECORD} was damaged, and is now {kept}. DVC's cache restores finished stages.")


def _is_held(path: Path) -> bool:
    """DVC asks only whether the holder's id exists, but after a restart ids are used again."""
    try:
        locks = json.loads(path.read_bytes())
    except ValueError:
        return False
    readers = [holder for holders in locks.get("read", {}).values() for holder in holders]
    for holder in [*readers, *locks.get("write", {}).values()]:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(holder["pid"])
            # Start times are known only to the second.
            earlier = process.create_time() < path.stat().st_mtime + 1
            if earlier and process.status() != psutil.STATUS_ZOMBIE:
                return True
    return False


def _is_readable(path: Path) -> bool:
    try:
        Lockfile.validate(load_yaml(path))
    except DvcException:
        return False
    return True
