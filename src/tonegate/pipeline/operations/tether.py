"""Child processes that end with their parent, even when it is killed with no chance to tidy up.

A small watcher stands between the two. It is this module, run with PARENT GRACE COMMAND...
"""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psutil

_POLL_SECONDS = 0.1


@contextmanager
def tethered(
    arguments: Sequence[str],
    environment: Mapping[str, str] = {},
    grace_seconds: float = 10,
    **streams: Any,
) -> Iterator[subprocess.Popen[str]]:
    """Runs Python with `arguments`. Neither it nor its descendants outlive the block."""
    watcher = [sys.executable, "-m", __name__, str(os.getpid()), str(grace_seconds)]
    # The commands in dvc.yaml find Python on PATH.
    path = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])  # noqa: PTH120
    child = subprocess.Popen(
        [*watcher, sys.executable, *arguments],
        env={**os.environ, "PATH": path, "PYTHONUNBUFFERED": "1", **environment},
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
        **{"stdin": subprocess.DEVNULL, **streams},
    )
    try:
        yield child
    finally:
        if child.poll() is None:
            with suppress(psutil.NoSuchProcess):
                for command in psutil.Process(child.pid).children():
                    _stop(command, grace_seconds)
        _kill_group(child.pid)
        child.kill()
        # Closing a dead child's input is a broken pipe, which Windows reports as any OSError.
        with suppress(OSError):
            child.__exit__(None, None, None)


def _stop(process: psutil.Process, grace_seconds: float) -> None:
    """Asks `process` to end, then kills whatever is left of it and of its descendants."""
    with suppress(psutil.NoSuchProcess):
        family = [process, *process.children(recursive=True)]
        process.terminate()
        psutil.wait_procs([process], grace_seconds)
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()


def _kill_group(leader: int) -> None:
    """Reaches the descendants whose own parents have died."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def _is_alive(pid: int) -> bool:
    # Windows does not give an orphan a new parent.
    return bool(psutil.pid_exists(pid)) if sys.platform == "win32" else os.getppid() == pid


def _watch(parent: int, grace_seconds: float, command: list[str]) -> int:
    child = psutil.Popen(command)
    while _is_alive(parent):
        with suppress(psutil.TimeoutExpired):
            if (status := int(child.wait(_POLL_SECONDS))) >= 0:
                return status
            # A signal ended it, so it had no chance to stop its own children.
            break
    _stop(child, grace_seconds)
    _kill_group(os.getpid())
    return 1


if __name__ == "__main__":
    sys.exit(_watch(int(sys.argv[1]), float(sys.argv[2]), sys.argv[3:]))
