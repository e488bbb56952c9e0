"""One process that reproduces stage after stage. Its one argument marks its replies.

A process for each stage would spend minutes on importing the same libraries. DVC still decides what
runs, and locks, caches and records it. Only the command is run here, in place of a shell.

It reads one request a line: nothing for the graph, a stage's name, or a stage's name and that of a
new experiment, with a tab between. Each reply is MARK and JSON, after whatever the stage printed.
"""

import gc
import json
import logging
import runpy
import shlex
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dvc.dvcfile
import dvc.stage.run
import networkx
import psutil
from dvc.lock import LockError
from dvc.repo import Repo
from dvc.utils.serialize import dumps_yaml, parse_yaml_for_update

from tonegate.common.files import replacing

_run_in_shell = dvc.stage.run._run
_last_written: dict[str, Any] = {}


class CommandFailed(Exception):
    pass


def _run_here(executable: str | None, command: str, **options: Any) -> None:
    if not command.startswith("python -m tonegate."):
        _run_in_shell(executable, command, **options)
        return
    arguments, sys.argv = sys.argv, shlex.split(command)[2:]
    try:
        runpy.run_module(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        if stop.code:
            raise CommandFailed(str(stop.code).removeprefix("Error: ")) from None
    except Exception as error:
        traceback.print_exc()
        raise CommandFailed(f"{type(error).__name__}: {error}") from None
    finally:
        sys.argv = arguments
        _forget_stage()


def _forget_stage() -> None:
    # DVC records the code that is on disk as a stage runs, so each stage imports it afresh.
    for name in [name for name in sys.modules if name.partition(".")[0] == "tonegate"]:
        del sys.modules[name]
    gc.collect()
    # What is left is the libraries, which later collections need not walk through again.
    gc.freeze()


@contextmanager
def _modify_yaml(path: str, fs: object = None) -> Iterator[Any]:
    """As DVC's own, but it writes whole or not at all, and does not parse what it wrote itself."""
    text = Path(path).read_text("utf-8") if Path(path).is_file() else ""
    data = _last_written.pop(text, None) or parse_yaml_for_update(text, path)
    yield data
    text = dumps_yaml(data)
    with replacing(Path(path)) as partial:
        partial.write_text(text, "utf-8")
    _last_written.clear()
    _last_written[text] = data


def _graph(repo: Repo) -> dict[str, list[str]]:
    """Each stage's direct prerequisites, in an order in which the stages can run."""
    graph = networkx.transitive_reduction(repo.index.graph)
    return {
        stage.addressing: sorted(before.addressing for before in graph.successors(stage))
        for stage in networkx.dfs_postorder_nodes(repo.index.graph)
    }


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _answer(stage: str, experiment: str = "") -> dict[str, Any]:
    try:
        with Repo() as repo:
            repo.scm_context.quiet = True
            if not stage:
                return {"result": _graph(repo)}
            if experiment:
                return {"result": bool(repo.experiments.run(targets=[stage], name=experiment))}
            return {"result": bool(repo.reproduce(stage, single_item=True))}
    except Exception as error:
        causes = list(_causes(error))
        busy = any(isinstance(cause, LockError) for cause in causes)
        told = [cause for cause in causes if not str(cause).startswith("failed to reproduce")]
        return {"error": " ".join(": ".join(map(str, told or causes)).split()), "busy": busy}


def main(mark: str) -> None:
    # Neither is public, which is one reason why pyproject.toml pins DVC's minor version.
    dvc.stage.run._run = _run_here
    dvc.dvcfile.modify_yaml = _modify_yaml
    _forget_stage()
    logging.getLogger("dvc").setLevel(logging.WARNING)
    # Before an experiment it would warn of every output that is yet to be made.
    logging.getLogger("dvc_data").setLevel(logging.ERROR)
    while request := sys.stdin.readline():
        reply = _answer(*request.strip().split("\t"))
        reply |= {"memory": psutil.Process().memory_info().rss}
        print(f"\n{mark}{json.dumps(reply)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
