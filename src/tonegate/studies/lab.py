"""Trains a study's runs as DVC experiments, in a workspace of its own that has no registry."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import chdir
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from tonegate.config import PARAMS, Params
from tonegate.operations.code_link import LINK, PACKAGE, renew_link
from tonegate.operations.new_workspace import git
from tonegate.operations.pipeline import exclusive_pipeline
from tonegate.operations.state import STATE
from tonegate.runtime.bundle import file_checksum
from tonegate.runtime.errors import TonegateError
from tonegate.stage_settings import settings_by_stage
from tonegate.studies.plan import Run, Study
from tonegate.studies.records import METRICS
from tonegate.workspace import TaskPaths

LABS = STATE / "studies"

_GRAPH = Path("dvc.yaml")
_BRANCH = "lab"
_CODE = "${code}/"
_FILES = {
    ".dvc/config": "[core]\n    analytics = false\n    check_update = false\n",
    ".gitignore": "/*/\n!/.dvc/\n/.dvc/*/\n",
}
_MEASURE = {
    "cmd": "python -m tonegate.stages measure ${key}",
    "params": [{"rare_labels.yaml": None}],
    "deps": [
        "data/work/settings/${key}/evaluate.json",
        "data/work/${key}/split/rows.parquet",
        "models/${key}",
        *(f"{_CODE}studies/{name}.py" for name in ("gradients", "measure", "records")),
    ],
    "outs": ["reports/${key}/measured"],
    "metrics": [f"reports/${{key}}/{METRICS}"],
}


def record_folder(run: Run, study: Study) -> Path:
    """Named by all that decides the result, so a finished run is found again by any study."""
    code = {path: _code_checksum(path) for path in _code_files(run.task.network)}
    inputs = [settings_by_stage(run.task), study.rare_labels, code]
    digest = hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()
    return (LABS / ".records" / digest[:16]).absolute()


def finish_runs(
    name: str, study: Study, runs: list[Run], params: Params
) -> Iterator[tuple[Run, Path]]:
    """Each run with its record, which is made if it is not there."""
    records = [record_folder(run, study) for run in runs]
    if all(map(Path.is_dir, records)):
        yield from zip(runs, records, strict=True)
        return
    if not shutil.which("git"):
        raise TonegateError("Studies are DVC experiments, and those need git. Install it.")
    files = _FILES | {
        _GRAPH.name: yaml.safe_dump({"stages": _stages()}, sort_keys=False),
        "rare_labels.yaml": yaml.safe_dump({"rare_labels": study.rare_labels}),
    }
    shared = {
        "code": LINK.as_posix(),
        "cache": params.cache.absolute().as_posix(),
        "ray_address": params.ray_address,
    }
    (LABS / name).mkdir(parents=True, exist_ok=True)
    with chdir(LABS / name):
        if not Path(".git").exists():
            git(Path(), "init", "--initial-branch", _BRANCH)
        with exclusive_pipeline(print) as pipeline:
            _reset(files)
            for number, (run, record) in enumerate(zip(runs, records, strict=True), start=1):
                if not record.is_dir():
                    print(f"{name}: run {number} of {len(runs)}, {run.name}", flush=True)
                    task = run.task.model_dump(mode="json", exclude={"name"})
                    settings = yaml.safe_dump(shared | {"tasks": {run.task.name: task}})
                    PARAMS.write_bytes(settings.encode())
                    experiment = f"{run.name}-{record.name[:6]}"
                    _delete_references(f"refs/exps/*/*/{experiment}")
                    pipeline.experiment(f"measure@{run.task.name}", experiment, _log)
                    _keep(TaskPaths(run.task.name), record)
                yield run, record


def _log(line: str) -> None:
    print(f"  {line}", flush=True)


def _stages() -> dict[str, Any]:
    """The workspace's own, up to `train`."""
    stages: dict[str, Any] = yaml.safe_load(_GRAPH.read_bytes())["stages"]
    kept = {n: s for n, s in stages.items() if n not in ("await_teacher", "evaluate", "register")}
    return kept | {"measure": {"foreach": "${tasks}", "do": _MEASURE}}


def _code_files(network: str) -> list[str]:
    needs = (need for stage in _stages().values() for need in stage.get("do", {}).get("deps", []))
    named = (need.removeprefix(_CODE) for need in needs if need.startswith(_CODE))
    return [name.replace("${item.network}", network) for name in named]


@cache
def _code_checksum(name: str) -> list[str]:
    paths = [PACKAGE / name, *sorted((PACKAGE / name).glob("*.py"))]
    return [file_checksum(path) for path in paths if path.is_file()]


def _reset(files: dict[str, str]) -> None:
    """Also clears what an experiment that was killed leaves behind."""
    here = Path()
    shutil.rmtree(".dvc/tmp/exps", ignore_errors=True)
    Path(".git/index.lock").unlink(missing_ok=True)
    _delete_references("refs/exps/exec", "refs/exps/stash")
    git(here, "symbolic-ref", "HEAD", f"refs/heads/{_BRANCH}")
    # DVC commits each experiment, and needs a name for that.
    git(here, "config", "user.name", "Tonegate")
    git(here, "config", "user.email", "tonegate@localhost")
    renew_link(LINK)
    PARAMS.touch()
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content.encode())
    git(here, "add", "--force", "--", PARAMS.name, *files)
    if git(here, "status", "--porcelain", "--", *files):
        git(here, "commit", "--message", "Set up the study")


def _delete_references(*patterns: str) -> None:
    for reference in git(Path(), "for-each-ref", "--format=%(refname)", *patterns).split():
        git(Path(), "update-ref", "--no-deref", "-d", reference)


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
