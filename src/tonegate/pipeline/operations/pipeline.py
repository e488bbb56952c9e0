"""DVC's stages, one at a time, for a flow to put in order."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import networkx
from filelock import FileLock, Timeout

from tonegate.pipeline.operations.dvc_command import Log, run_dvc
from tonegate.pipeline.operations.new_workspace import allow_dvc_without_git
from tonegate.pipeline.operations.recovery import clear_stale_locks, set_aside_damaged_record
from tonegate.pipeline.operations.state import state_file
from tonegate.runtime.errors import TonegateError

# A line of `dvc dag --dot`: "stage"; or "prerequisite" -> "stage";
_DOT_NAME = re.compile(r'"([^"]+)"')


def task_of(stage: str) -> str:
    """Both train@student and await_teacher@student/second belong to the task student."""
    return stage.partition("@")[2].partition("/")[0]


@contextmanager
def exclusive_run(log: Log) -> Iterator[None]:
    """Waits for any other run. The system releases this lock if its holder dies."""
    lock = FileLock(state_file("run.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log("Waiting for another run in this workspace to end.")
        lock.acquire(poll_interval=0.5)
    try:
        allow_dvc_without_git(Path())
        clear_stale_locks()
        yield
    finally:
        lock.release()


class Pipeline:
    """The graph of `dvc.yaml`, for one run."""

    def __init__(self, log: Log) -> None:
        try:
            dot = run_dvc("dag", "--dot")
        except TonegateError as error:
            set_aside_damaged_record(error, log)
            dot = run_dvc("dag", "--dot")
        self._graph = networkx.DiGraph()
        for line in dot.splitlines():
            if line.endswith('";'):
                networkx.add_path(self._graph, _DOT_NAME.findall(line))
        # Data that `dvc add` tracks is no stage. Reproducing it would record whatever is there.
        self._graph.remove_nodes_from([node for node in self._graph if node.endswith(".dvc")])
        self._stale: set[str] | None = None

    def stages(self, tasks: Sequence[str]) -> dict[str, list[str]]:
        """The stages that `tasks` need (all, for none) in order, each with its prerequisites."""
        direct = networkx.transitive_reduction(self._graph)
        ordered: dict[str, list[str]] = {}

        def add(stage: str) -> None:
            if stage not in ordered:
                needs = sorted(direct.predecessors(stage))
                for before in needs:
                    add(before)
                ordered[stage] = needs

        # Task by task, so that the first has its decision before the last begins.
        for task in tasks or dict.fromkeys(map(task_of, self._graph)):
            for stage in self._graph:
                if task_of(stage) == task:
                    add(stage)
        return ordered

    def reproduce(self, stage: str, log: Log) -> bool:
        """False if DVC found nothing to do."""
        # Each command costs a start of DVC, so one `dvc status` answers for the unchanged stages.
        # It is asked once `settings`, which has no prerequisites, has written their inputs.
        if self._graph.in_degree(stage) and self._stale is None:
            self._stale = self._read_status()
        if self._stale is not None and stage not in self._stale:
            return False
        ran = "pipelines are up to date" not in run_dvc("repro", "--single-item", stage, log=log)
        if ran and self._stale is not None:
            self._stale |= set(self._graph.successors(stage))
        return ran

    def _read_status(self) -> set[str]:
        try:
            return set(json.loads(run_dvc("status", "--json").splitlines()[-1]))
        except (TonegateError, ValueError):
            # It fails as a whole if one stage is busy. Then each stage answers for itself.
            return set(self._graph)
