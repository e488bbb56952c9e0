"""Refuses a setting that can have no effect on its task, since its writer expects one."""

from collections.abc import Iterator
from itertools import chain

from tonegate.common.settings import Section
from tonegate.pipeline.settings.task import Task
from tonegate.runtime.errors import TonegateError


def refuse_idle_settings(task: Task, completed: Task) -> None:
    """`completed` is the task with what it inherits from its base."""
    for key, reason in chain(idle_settings(task), _overruled(task, completed)):
        raise TonegateError(f"Task {task.name}: {key} has no effect, since {reason}. Remove it.")


def _overruled(task: Task, completed: Task) -> Iterator[tuple[str, str]]:
    is_table_fixed = not getattr(completed.architecture, "trainable_table", True)
    if (
        task.base
        and task.vectors.vocabulary
        and not (task.network == "plain_encoder" and is_table_fixed)
    ):
        yield "vectors.vocabulary", "the base has trained its own table"
    for prefix, own, taken, keys in (
        ("", task, completed, {"encoder", "language", "window"} & set(_changed(task))),
        ("architecture.", task.architecture, completed.architecture, _changed(task.architecture)),
    ):
        for key in sorted(keys):
            if getattr(own, key) != getattr(taken, key):
                yield prefix + key, f"the base has {getattr(taken, key)}"


def idle_settings(task: Task) -> Iterator[tuple[str, str]]:
    """Each one's dotted key, and why it has no effect."""
    network, train = task.architecture, _changed(task.train)
    if network.is_classical:
        unused = [f"train.{key}" for key in train if key not in ("seed", "max_windows")]
        unused += [key for key, value in (("teacher", task.teachers), ("base", task.base)) if value]
        yield from ((key, f"{task.network} is fitted in one call") for key in unused)
    if "encoder_learning_rate" in train and not getattr(network, "fine_tune", 0):
        yield "train.encoder_learning_rate", "no encoder is fine-tuned"
    if not task.teachers:
        for key in sorted({"teacher_weight", "temperature"} & set(train)):
            yield f"train.{key}", "the task has no teacher"
    for key in _changed(task.vectors):
        table = key.removesuffix("_file")
        if task.base and key != "vocabulary":
            yield f"vectors.{key}", "the base gives the tokenizer and the tables"
        elif key in ("dimension", "epochs") and not network.word_vectors:
            yield f"vectors.{key}", f"{task.network} fits no word vectors"
        elif table != key and table not in network.word_vectors:
            yield f"vectors.{key}", f"{task.network} reads no {table} table"
    if task.augment.bury and task.kind == "multi_class":
        yield "augment.bury", "a multi_class task has no rows without a label to bury a text in"
    by_role = {
        "test": {"assume", "repeat", "weight", "max_rows"},
        "validation": {"repeat", "weight", "max_rows"},
        "unlabelled": {"label_column", "label_map", "labels", "columns", "assume", "ignore"},
    }
    for name, source in task.sources.items():
        changed = set(_changed(source))
        for key in sorted(changed & by_role.get(source.role, set())):
            yield f"sources.{name}.{key}", f"the source's role is {source.role}"
        if "taught" in changed and not task.teachers:
            yield f"sources.{name}.taught", "the task has no teacher"
        if "weight" in changed and network.is_classical:
            yield f"sources.{name}.weight", f"{task.network} is fitted in one call"
        if {"columns", "label_column"} <= changed:
            yield f"sources.{name}.columns", "label_column holds the labels"
        if name in task.calibrate_on and source.role not in ("split", "validation"):
            yield f"{name} in calibrate_on", "that source has no validation rows"


def _changed(section: Section) -> list[str]:
    return list(section.model_dump(exclude_defaults=True))
