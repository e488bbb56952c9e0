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
from tonegate.common.workspace import SETTINGS, STAGES, TaskPaths
from tonegate.feedback.forgotten import forgotten_hashes
from tonegate.loading import READY_MADE, locate
from tonegate.pipeline.corrections.versioning import require_pulled_labels, version_labels
from tonegate.pipeline.feedback.collect import collect_feedback, decisions_by_task
from tonegate.pipeline.prepare.formats import opened_files
from tonegate.pipeline.prepare.locate import student_files, task_files
from tonegate.pipeline.registry.experiments import note_origin, settings_digest
from tonegate.pipeline.settings.idle import refuse_idle_settings
from tonegate.pipeline.settings.task import LINEAGE_SETTINGS, REFERENCE, Params, Task
from tonegate.pipeline.settings.teaching import Source
from tonegate.runtime.bundle import file_checksum, read_manifest
from tonegate.runtime.errors import TonegateError

_SNAPSHOT = "task"
_ERROR = "error"
# At the usual rates, a few thousand rows overwrite what a base has learned.
_GENTLE = {"epochs": 3, "min_steps": 60, "learning_rate": 5e-4, "table_learning_rate": 3e-4}
# With the usual ones, its result on a few thousand rows depends much on the seed.
_CNN_TRAINING = {"batch_size": 32, "table_learning_rate": 5e-4}
_STAMP_BLOCKS = 64
_STAMP_BLOCK_BYTES = 65_536


def write_settings(params: Params) -> None:
    require_pulled_labels()
    feedback = decisions_by_task(params)
    for name, declared in params.tasks.items():
        try:
            task = _completed(declared)
            refuse_idle_settings(declared, task)
            collect_feedback(declared, feedback[name])
            TaskPaths(name).awaited.mkdir(parents=True, exist_ok=True)
            task = _with_students(task, params)
            note_origin(settings_digest(task))
            files = {_SNAPSHOT: task.model_dump(mode="json"), **settings_by_stage(task)}
        except TonegateError as error:
            # Left for this task's own stages to raise, so that the other tasks still run.
            files = {stage: {_ERROR: str(error)} for stage in (_SNAPSHOT, *STAGES)}
        for stage, settings in files.items():
            write_json(SETTINGS / name / f"{stage}.json", settings)
    version_labels()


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
    files |= {name: opened_files(source, files[name]) for name, source in task.sources.items()}
    sources = {
        name: {path.as_posix(): _checksum(path) for path in paths} for name, paths in files.items()
    }
    encoder = pick("encoder") | {"encoder_files": _stamp(task.encoder), "base": _digest(task.base)}
    students = {path.as_posix(): _checksum(path) for _, path in student_files(task)}
    labels = pick("labels", "kept_labels", "kind")

    def of_sources(*names: str) -> dict[str, Any]:
        """Only what differs from the default, so that one more source need not show here."""
        own = {
            n: s.model_dump(include=set(names), exclude_defaults=True)
            for n, s in task.sources.items()
        }
        return {"sources": {name: changed for name, changed in own.items() if changed}}

    teaching = {key: values["train"].pop(key) for key in ("teacher_weight", "temperature")}
    storage = {"int8_weights": values["train"].pop("int8_weights")}
    return {
        "ingest": labels
        | pick("language", "sources", "student_sources")
        | {"sample": sample, "files": sources, "student_files": students}
        | {"forgotten": sorted(forgotten_hashes())},
        "validate": labels | pick("validation"),
        "clean": labels | pick("language"),
        "split": labels | pick("split") | of_sources("max_rows"),
        "vectors": pick("language", "window", "vectors")
        | encoder
        | {
            "tables": task.architecture.word_vectors,
            "files": list(map(_stamp, task.vectors.files.values())),
        },
        "features": labels
        | pick("teacher", "augment")
        | encoder
        | teaching
        | of_sources("repeat", "taught", "weight")
        | {
            "cached": task.architecture.cached,
            "teacher_files": [[_digest(own.model), _stamp(own.hub)] for own in task.teachers],
        },
        "smote": labels | pick("smote") | {"seed": task.train.seed},
        "train": labels | pick("network", "architecture", "train") | encoder,
        "export": labels | pick("language", "export") | storage,
        "decide": pick("decisions", "calibrate_on", "teacher", *LINEAGE_SETTINGS)
        | teaching
        | storage
        | encoder,
        "evaluate": pick("evaluate", "sources") | {"checks": _checksum(task.evaluate.behaviour)},
    }


def _with_students(task: Task, params: Params) -> Task:
    """A teacher must not train on what its students, or theirs, hold out."""
    taught = [task.name]
    sources: list[Source] = []
    for name in taught:
        for student in params.tasks.values():
            if name in (own.task for own in student.teachers) and student.name not in taught:
                taught.append(student.name)
                sources += student.sources.values()
                if REFERENCE not in student.sources:
                    files = task_files(student)[1][REFERENCE]
                    sources += [Source(path=f"./{path.as_posix()}") for path in files]
    holding = (own for own in sources if own.role not in ("train", "unlabelled") or own.hold_out)
    # A source that it has too is split alike, unless `train_on` drops its validation rows.
    unshared = [own for own in holding if task.split.train_on or own not in task.sources.values()]
    return task.model_copy(update={"student_sources": unshared})


def _completed(task: Task) -> Task:
    if task.base is not None:
        return _inherit_from_base(task, task.base)
    if task.network != "gated_cnn":
        return task
    train = _CNN_TRAINING | task.train.model_dump(exclude_unset=True)
    return Task.model_validate(task.model_dump() | {"train": train})


def _inherit_from_base(task: Task, named: str) -> Task:
    """A task that starts from a bundle has that bundle's shape, and keeps its other outputs."""
    name = _base_of_network(named, task.network)
    base = read_manifest(locate(name)[0])
    if base.network["name"] != task.network:
        raise TonegateError(
            f"Task {task.name}: the base '{task.base}' is a {base.network['name']}, "
            f"so set network: {base.network['name']}."
        )
    # With a vocabulary of its own the network is built anew, so it may also be smaller.
    resized = {"layers", "table_bits"} if task.vectors.vocabulary else set()
    inherited: dict[str, Any] = {
        "base": name,
        "train": _GENTLE | task.train.model_dump(exclude_unset=True),
        "architecture": base.network["options"]
        | task.architecture.model_dump(include=resized, exclude_unset=True),
        "encoder": base.lineage["encoder"],
        "language": base.language,
        "window": base.lineage["settings"]["window"],
    }
    kept = [label for label in base.labels if label not in task.labels]
    if kept and base.kind == task.kind == "multi_label":
        # The base teaches them, or they would drift as the layers below them learn.
        teacher = {"model": name, "labels": kept, "weight": 1, "temperature": 1}
        inherited |= {"kept_labels": kept, "teacher": [*task.teachers, teacher]}
    return Task.model_validate(task.model_dump() | inherited)


def _base_of_network(base: str, network: str) -> str:
    """A ready-made model may come in two sizes, and the task's network picks one."""
    fast = READY_MADE / f"{base}-fast"
    is_meant = (
        base.isidentifier() and fast.is_dir() and read_manifest(fast).network["name"] == network
    )
    return fast.name if is_meant else base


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
