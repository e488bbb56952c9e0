"""DVC rewrites two files in place, so a kill or a full disk can leave it unable to start."""

import json
import re
from contextlib import suppress
from pathlib import Path

import psutil

from tonegate.pipeline.operations.dvc_command import Log
from tonegate.pipeline.operations.state import state_file
from tonegate.runtime.errors import TonegateError

_RECORD = Path("dvc.lock")
_DAMAGED = re.compile(r"dvc\.lock',? (validation failed|is invalid|YAML file structure)")
# DVC does not document this file, which is one reason why pyproject.toml caps its version.
_PATH_LOCKS = Path(".dvc/tmp/rwlock")


def clear_stale_locks() -> None:
    if not _is_held(_PATH_LOCKS):
        _PATH_LOCKS.unlink(missing_ok=True)


def set_aside_damaged_record(error: TonegateError, log: Log) -> None:
    """Raises `error` again, unless it is DVC's complaint about a `dvc.lock` that nobody writes."""
    if not _DAMAGED.search(str(error)) or _is_held(_PATH_LOCKS):
        raise error
    kept = _RECORD.replace(state_file("dvc.lock.damaged"))
    log(f"{_RECORD} was damaged, and is now {kept}. DVC's cache restores finished stages.")


def _is_held(path: Path) -> bool:
    """DVC asks only whether the holder's id exists, but after a restart ids are used again."""
    try:
        locks = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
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
