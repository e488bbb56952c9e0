"""The settings stage: one file for each stage of each task, with exactly what that stage uses.

DVC depends on these files. So a task may leave out any default, its files may lie anywhere, and a
change reruns only the stages that it concerns.
"""

from functools import cache
from pathlib import Path
from typing import Any

from tonegate.config import Params, Task
from tonegate.files import write_json
from tonegate.loading import locate
from tonegate.registry.experiments import note_origin, settings_digest
from tonegate.runtime.bundle import file_checksum, read_manifest
from tonegate.runtime.errors import TonegateError
from tonegate.sources.formats import source_format
from tonegate.sources.locate import task_files
from tonegate.workspace import SETTINGS

_SNAPSHOT = "task.json"


def write_settings(params: Params) -> None:
    _checksum.cache_clear()
    for name, declared in params.tasks.items():
        task = _inherit_from_base(declared)
        note_origin(settings_digest(task))
        write_json(SETTINGS / name / _SNAPSHOT, task.model_dump(mode="json"))
        for stage, settings in _by_stage(task).items():
            write_json(SETTINGS / name / f"{stage}.json", settings)


def read_snapshot(task: str) -> Task:
    """The task as this run began with it, whatever has happened to `params.yaml` since."""
    return Task.model_validate_json((SETTINGS / task / _SNAPSHOT).read_bytes())


def _by_stage(task: Task) -> dict[str, dict[str, Any]]:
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
            "files": [_stamp(task.vectors.glove_file), _stamp(task.vectors.fasttext_file)],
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
        "architecture": base.network["options"],
        "encoder": base.lineage["encoder"],
        "language": base.language,
        "window": base.lineage["settings"]["window"],
    }
    return Task.model_validate(task.model_dump() | inherited)


def _digest(model: str | None) -> str | None:
    return None if model is None else read_manifest(locate(model)[0]).digest


@cache
def _checksum(path: Path | str | None) -> str | None:
    return file_checksum(Path(path)) if path and Path(path).is_file() else None


def _stamp(name: str | None) -> list[list[int]]:
    """Sizes and times stand in for checksums of checkpoints and vectors, which take seconds."""
    if name is None or not Path(name).exists():
        return []
    paths = sorted(Path(name).iterdir()) if Path(name).is_dir() else [Path(name)]
    return [[path.stat().st_size, path.stat().st_mtime_ns] for path in paths]
