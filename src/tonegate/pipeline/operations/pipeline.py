"""DVC's stages, one at a time, for a flow to put in order."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import networkx
import psutil
from filelock import FileLock, Timeout

from tonegate.pipeline.operations.dvc_command import Log, run_dvc
from tonegate.pipeline.operations.new_workspace import allow_dvc_without_git
from tonegate.pipeline.operations.state import state_file
from tonegate.runtime.errors import TonegateError

# A line of `dvc dag --dot`: "stage"; or "prerequisite" -> "stage";
_DOT_NAME = re.compile(r'"([^"]+)"')
# DVC rewrites these two files in place, so a kill or a full disk can leave it unable to start.
# It does not document the second, which is one reason why pyproject.toml caps its version.
_RECORD = Path("dvc.lock")
_PATH_LOCKS = Path(".dvc/tmp/rwlock")
_DAMAGED = re.compile(r"dvc\.lock',? (validation failed|is invalid|YAML file structure)")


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
        if not _is_dvc_running():
            _PATH_LOCKS.unlink(missing_ok=True)
        yield
    finally:
        lock.release()


class Pipeline:
    """The graph of `dvc.yaml`, for one run."""

    def __init__(self, log: Log) -> None:
        try:
            dot = run_dvc("dag", "--dot")
        except TonegateError as error:
            if not _DAMAGED.search(str(error)) or _is_dvc_running():
                raise
            kept = _RECORD.replace(state_file("dvc.lock.damaged"))
            log(f"{_RECORD} was damaged, and is now {kept}. DVC's cache restores finished stages.")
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
        needs = networkx.transitive_reduction(self._graph).reverse()
        # Task by task, so that the first has its decision before the last begins.
        names = tasks or dict.fromkeys(map(task_of, self._graph))
        wanted = (stage for task in names for stage in self._graph if task_of(stage) == task)
        return {
            stage: sorted(needs[stage])
            for last in wanted
            for stage in networkx.dfs_postorder_nodes(needs, last, sort_neighbors=sorted)
        }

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


def _is_dvc_running() -> bool:
    """DVC asks only whether the holder's id exists, but after a restart ids are used again."""
    try:
        locks = json.loads(_PATH_LOCKS.read_bytes())
    except (FileNotFoundError, ValueError):
        return False
    readers = [holder for holders in locks.get("read", {}).values() for holder in holders]
    for holder in [*readers, *locks.get("write", {}).values()]:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(holder["pid"])
            # Start times are known only to the second.
            earlier = process.create_time() < _PATH_LOCKS.stat().st_mtime + 1
            if earlier and process.status() != psutil.STATUS_ZOMBIE:
                return True
    return False
