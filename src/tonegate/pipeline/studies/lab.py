"""Trains a study's runs as DVC experiments, in a workspace of its own that has no registry."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any

import yaml

from tonegate.common.settings import PARAMS
from tonegate.common.workspace import TaskPaths
from tonegate.pipeline.operations.code_link import LINK, PACKAGE, renew_link
from tonegate.pipeline.operations.dvc_command import run_dvc
from tonegate.pipeline.operations.git import git
from tonegate.pipeline.operations.pipeline import exclusive_run
from tonegate.pipeline.operations.stage_settings import settings_by_stage
from tonegate.pipeline.operations.state import LABS
from tonegate.pipeline.settings.task import Params
from tonegate.pipeline.studies.plan import TO_WORKSPACE, Run, Study
from tonegate.pipeline.studies.records import METRICS
from tonegate.runtime.bundle import file_checksum
from tonegate.runtime.errors import TonegateError

_GRAPH = Path("dvc.yaml")
_BRANCH = "lab"
_CODE = "${code}/"
_FILES = {
    ".dvc/config": "[core]\n    analytics = false\n    check_update = false\n",
    ".gitignore": "/*/\n!/.dvc/\n/.dvc/*/\n",
}
_MEASURE = {
    "cmd": "python -m tonegate.pipeline measure ${key}",
    "params": [{"rare_labels.yaml": None}],
    "outs": ["reports/${key}/measured"],
    "metrics": [f"reports/${{key}}/{METRICS}"],
}


def finish_runs(
    name: str, study: Study, runs: list[Run], params: Params
) -> Iterator[tuple[Run, Path]]:
    """Each run with its record, which is made if it is not there."""
    if not shutil.which("git"):
        raise TonegateError("Studies are DVC experiments, and those need git. Install it.")
    stages = _stages()
    files = _FILES | {
        _GRAPH.name: yaml.safe_dump({"stages": stages}, sort_keys=False),
        "rare_labels.yaml": yaml.safe_dump({"rare_labels": study.rare_labels}),
    }
    shared = {
        "code": LINK.as_posix(),
        "cache": (TO_WORKSPACE / params.cache).as_posix(),
        "ray_address": params.ray_address,
    }
    (LABS / name).mkdir(parents=True, exist_ok=True)
    with chdir(LABS / name):
        # Every time: where .git is missing or half there, git would act on the user's repository.
        git("init", "--initial-branch", _BRANCH)
        with exclusive_run(print):
            _reset(files)
            for number, run in enumerate(runs, start=1):
                if not (record := _record_folder(run, study, stages)).is_dir():
                    print(f"{name}: run {number} of {len(runs)}, {run.name}", flush=True)
                    task = run.task.model_dump(mode="json", exclude={"name"})
                    settings = yaml.safe_dump(shared | {"tasks": {run.task.name: task}})
                    PARAMS.write_bytes(settings.encode())
                    experiment = f"{run.name}-{record.name[:6]}"
                    _delete_references(f"refs/exps/*/*/{experiment}")
                    stage = f"measure@{run.task.name}"
                    run_dvc("exp", "run", "--name", experiment, stage, log=_log)
                    if _record_folder(run, study, stages) != record:
                        raise TonegateError("The data or the code changed during a run. Run again.")
                    _keep(TaskPaths(run.task.name), record)
                yield run, record


def _record_folder(run: Run, study: Study, stages: dict[str, Any]) -> Path:
    """Named by all that decides the result, so that any study finds a finished run again."""
    folders = (PACKAGE / need.removeprefix(_CODE) for need in _code_needed(stages))
    files = sorted(file for folder in folders for file in folder.rglob("*.py"))
    inputs = [settings_by_stage(run.task), study.rare_labels, list(map(file_checksum, files))]
    digest = hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()
    return Path.cwd().with_name(".records") / digest[:16]


def _log(line: str) -> None:
    print(f"  {line}", flush=True)


def _stages() -> dict[str, Any]:
    """The workspace's own, up to `decide`, and then `measure`."""
    stages: dict[str, Any] = yaml.safe_load(_GRAPH.read_bytes())["stages"]
    kept = {n: s for n, s in stages.items() if n not in ("await_teacher", "evaluate", "register")}
    data = ["data/work/settings/${key}/evaluate.json", "data/work/${key}/split", "models/${key}"]
    needs = [*data, *_code_needed(stages), f"{_CODE}pipeline/studies"]
    return kept | {"measure": {"foreach": "${tasks}", "do": _MEASURE | {"deps": needs}}}


def _code_needed(stages: dict[str, Any]) -> list[str]:
    needs = {need for stage in stages.values() for need in stage.get("do", {}).get("deps", [])}
    return sorted(need for need in needs if need.startswith(_CODE))


def _reset(files: dict[str, str]) -> None:
    """Also clears what an experiment that was killed leaves behind."""
    shutil.rmtree(".dvc/tmp/exps", ignore_errors=True)
    Path(".git/index.lock").unlink(missing_ok=True)
    _delete_references("refs/exps/exec", "refs/exps/stash")
    git("symbolic-ref", "HEAD", f"refs/heads/{_BRANCH}")
    # DVC commits each experiment, and needs a name for that.
    git("config", "user.name", "Tonegate")
    git("config", "user.email", "tonegate@localhost")
    renew_link(LINK)
    PARAMS.touch()
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content.encode())
    git("add", "--force", "--", PARAMS.name, *files)
    if git("status", "--porcelain", "--", *files):
        git("commit", "--message", "Set up the study")


def _delete_references(*patterns: str) -> None:
    for reference in git("for-each-ref", "--format=%(refname)", *patterns).split():
        git("update-ref", "--no-deref", "-d", reference)


def _keep(paths: TaskPaths, record: Path) -> None:
    partial = Path(".dvc/tmp/record")
    shutil.rmtree(partial, ignore_errors=True)
    shutil.copytree(paths.report / "measured", partial)
    for file in (paths.report / METRICS, paths.history):
        shutil.copy(file, partial)
    record.parent.mkdir(exist_ok=True)
    # Another study may have finished the same run meanwhile.
    if not record.is_dir():
        partial.rename(record)
