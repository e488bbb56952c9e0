"""DVC's stages, one at a time, for a flow to put in order."""

import json
import secrets
import subprocess
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tonegate.common.terminal import printable
from tonegate.pipeline.operations.new_workspace import allow_dvc_without_git
from tonegate.pipeline.operations.recovery import recover
from tonegate.pipeline.operations.state import state_file
from tonegate.pipeline.operations.tether import tethered
from tonegate.runtime.errors import TonegateError

Log = Callable[[str], None]

# A worker that has grown beyond this is replaced, so that the next stage has all the memory.
_MOST_IDLE_BYTES = 2 * 2**30
# Progress bars become lines of a log.
_WORKER_ENVIRONMENT = {"TQDM_MININTERVAL": "30", "PYTHONIOENCODING": "utf-8"}


class Busy(TonegateError):
    """Another DVC command holds what the stage needs."""


def task_of(stage: str) -> str:
    return stage.partition("@")[2]


@contextmanager
def exclusive_pipeline(log: Log) -> Iterator["Pipeline"]:
    """Waits for any other run. The system releases this lock if its holder dies."""
    lock = FileLock(state_file("run.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log("Waiting for another run in this workspace to end.")
        lock.acquire(poll_interval=0.5)
    with ExitStack() as processes:
        processes.callback(lock.release)
        allow_dvc_without_git(Path())
        recover(log)
        yield Pipeline(processes.enter_context(ExitStack()))


class Pipeline:
    def __init__(self, processes: ExitStack) -> None:
        self._processes = processes
        self._worker: subprocess.Popen[str] | None = None
        self._mark = secrets.token_hex(8)

    def stages(self, tasks: Collection[str], log: Log) -> dict[str, list[str]]:
        """The stages that `tasks` need (all, for none) in order, each with its prerequisites."""
        graph: dict[str, list[str]] = self._ask("", log)
        wanted = {stage for stage in graph if not tasks or task_of(stage) in tasks}
        ordered: dict[str, list[str]] = {}

        def add(stage: str) -> None:
            if stage not in ordered:
                for before in graph[stage]:
                    add(before)
                ordered[stage] = graph[stage]

        # Task by task, so that the first has its decision before the last begins.
        for task in dict.fromkeys(map(task_of, graph)):
            for stage in graph:
                if stage in wanted and task_of(stage) == task:
                    add(stage)
        return ordered

    def reproduce(self, stage: str, log: Log) -> bool:
        """False if DVC found nothing to do."""
        return bool(self._ask(stage, log))

    def experiment(self, stage: str, name: str, log: Log) -> None:
        """As `dvc exp run --name NAME STAGE`."""
        self._ask(f"{stage}\t{name}", log)

    def _ask(self, request: str, log: Log) -> Any:
        worker = self._worker = self._worker or self._start_worker()
        assert worker.stdin and worker.stdout
        with suppress(OSError):
            print(request, file=worker.stdin, flush=True)
        for line in worker.stdout:
            if line.startswith(self._mark):
                return self._result(json.loads(line.removeprefix(self._mark)))
            if line.strip():
                log(printable(line.rstrip()))
        self._stop_worker()
        raise TonegateError("The stage's process was killed, or ran out of memory.")

    def _result(self, reply: dict[str, Any]) -> Any:
        if reply["memory"] > _MOST_IDLE_BYTES:
            self._stop_worker()
        if "error" in reply:
            raise (Busy if reply["busy"] else TonegateError)(printable(reply["error"]))
        return reply["result"]

    def _start_worker(self) -> subprocess.Popen[str]:
        worker = tethered(
            ["-m", "tonegate.pipeline.operations.dvc_worker", self._mark],
            _WORKER_ENVIRONMENT,
            grace_seconds=1,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        return self._processes.enter_context(worker)

    def _stop_worker(self) -> None:
        self._processes.close()
        self._worker = None
