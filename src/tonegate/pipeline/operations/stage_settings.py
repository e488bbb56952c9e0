"""The settings stage: one file for each stage of each task, with exactly what that stage uses.

DVC depends on these files. So a task may leave out any default, its files may lie anywhere, and a
change reruns only the stages that it concerns.
"""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from tonegate.common.files import write_json
from tonegate.common.workspace import SETTINGS, STAGES
from tonegate.loading import locate
from tonegate.pipeline.prepare.formats import source_format
from tonegate.pipeline.prepare.locate import task_files
from tonegate.pipeline.registry.experiments import note_origin, settings_digest
from tonegate.pipeline.settings.task import Params, Task
from tonegate.runtime.bundle import file_checksum, read_manifest
from tonegate.runtime.errors import TonegateError

_SNAPSHOT = "task"
_ERROR = "error"
# At the usual rates, a few thousand rows overwrite what a base has learned.
_GENTLE = {"epochs": 3, "learning_rate": 5e-4, "table_learning_rate": 3e-4}
_STAMP_BLOCKS = 64
_STAMP_BLOCK_BYTES = 65_536


def write_settings(params: Params) -> None:
    for name, declared in params.tasks.items():
        try:
            task = _inherit_from_base(declared)
            note_origin(settings_digest(task))
            files = {_SNAPSHOT: task.model_dump(mode="json"), **settings_by_stage(task)}
        except TonegateError as error:
            # Left for this task's own stages to raise, so that the other tasks still run.
            files = {stage: {_ERROR: str(error)} for stage in (_SNAPSHOT, *STAGES)}
        for stage, settings in files.items():
            write_json(SETTINGS / name / f"{stage}.json", settings)


def read_snapshot(task: str) -> Task:
    """The task as this run began with it, whatever has happened to `params.yaml` since."""
    snapshot = (SETTINGS / task / f"{_SNAPSHOT}.json").read_bytes()
    if error := json.loads(snapshot).get(_ERROR):
        raise TonegateError(error)
    return Task.model_validate_json(snapshot)


def settings_by_stage(task: Task) -> dict[str, dict[str, Any]]:
    values = task.model_dump(mode="json")

    def pick(*names: str) -> dict[str, Any]:
        return {name: values[name] for name in names}

    sample, files = task_files(task)
    for name, source in task.sources.items():
        companions = source_format(source).companions
        files[name] += [other for path in files[name] for other in companions(path)]
    sources = {
        name: {path.as_posix(): _checksum(path) for path in paths} for name, paths in files.items()
    }
    encoder = pick("encoder") | {"encoder_files": _stamp(task.encoder), "base": _digest(task.base)}
    teacher = task.teacher
    return {
        "ingest": pick("labels", "kind", "sources") | {"sample": sample, "files": sources},
        "validate": pick("labels", "kind", "validation"),
        "clean": pick("labels", "kind", "language"),
        "split": pick("labels", "split"),
        "vectors": pick("language", "window", "vectors")
        | encoder
        | {
            "tables": task.architecture.word_vectors,
            "files": list(map(_stamp, task.vectors.files.values())),
        },
        "features": pick("labels", "kind", "teacher", "augment")
        | encoder
        | {
            "sources": {name: [s.repeat, s.taught] for name, s in task.sources.items()},
            "frozen": task.architecture.frozen,
            "teacher_files": teacher and [_digest(teacher.model), _stamp(teacher.hub)],
        },
        "smote": pick("labels", "smote") | {"seed": task.train.seed},
        "train": pick("labels", "kind", "network", "architecture", "train", "decisions") | encoder,
        "evaluate": pick("evaluate", "sources") | {"checks": _checksum(task.evaluate.behaviour)},
    }


def _inherit_from_base(task: Task) -> Task:
    """A task that starts from a bundle has that bundle's shape."""
    if task.base is None:
        return task
    base = read_manifest(locate(task.base)[0])
    if base.network["name"] != task.network:
        raise TonegateError(
            f"Task {task.name}: the base '{task.base}' is a {base.network['name']}, "
            f"so set network: {base.network['name']}."
        )
    inherited = {
        "train": _GENTLE | task.train.model_dump(exclude_unset=True),
        "architecture": base.network["options"],
        "encoder": base.lineage["encoder"],
        "language": base.language,
        "window": base.lineage["settings"]["window"],
    }
    return Task.model_validate(task.model_dump() | inherited)


def _digest(model: str | None) -> str | None:
    return None if model is None else read_manifest(locate(model)[0]).digest


def _checksum(path: Path | str | None) -> str | None:
    if not (path and Path(path).is_file()):
        return None
    state = Path(path).stat()
    return _checksum_at(Path(path).absolute(), state.st_size, state.st_mtime_ns, state.st_ctime_ns)


@cache
def _checksum_at(path: Path, *state: int) -> str:
    """Tasks share files, which are read again only once `state` has changed."""
    return file_checksum(path)


def _stamp(name: str | None) -> str | None:
    """A checksum of sizes and evenly spread blocks: checkpoints and vectors can be gigabytes."""
    if name is None or not Path(name).exists():
        return None
    digest = hashlib.sha256()
    for path in filter(Path.is_file, [Path(name), *sorted(Path(name).glob("*"))]):
        size = path.stat().st_size
        digest.update(str(size).encode())
        with path.open("rb") as file:
            for offset in range(0, size, max(size // _STAMP_BLOCKS, _STAMP_BLOCK_BYTES)):
                file.seek(offset)
                digest.update(file.read(_STAMP_BLOCK_BYTES))
    return digest.hexdigest()
