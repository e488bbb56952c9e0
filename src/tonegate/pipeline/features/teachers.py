"""A teacher's values for a student's training texts. Its scores are cached like any feature."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from transformers import AutoConfig

from tonegate.common.workspace import TaskPaths
from tonegate.loading import locate
from tonegate.pipeline.features.bundle_scorer import bundle_scorer
from tonegate.pipeline.features.cache import FeatureCache, Rows, content_keys
from tonegate.pipeline.features.cells import Matrix
from tonegate.pipeline.features.device import precision
from tonegate.pipeline.features.hub import checkpoint_folder, checkpoint_revision
from tonegate.pipeline.features.hub_scorer import hub_scorer
from tonegate.pipeline.settings.task import Params, Task
from tonegate.pipeline.settings.teaching import Teacher
from tonegate.runtime.bundle import Kind, read_manifest
from tonegate.runtime.classifier import probabilities
from tonegate.runtime.errors import TonegateError

Scorer = Callable[[list[str]], Sequence[Rows]]


@dataclass(frozen=True)
class _Model:
    outputs: list[str]
    kind: Kind
    cache: FeatureCache
    make_scorer: Callable[[], Scorer]
    ray_address: str | None = None


def teacher_values(texts: list[str], teacher: Teacher, task: Task, params: Params) -> Matrix:
    """(texts, the task's outputs), from 0 to 1; NaN for a label or text that the teacher skips."""
    model = _open(teacher, params)
    wanted = {label: teacher.columns.get(label, label) for label in teacher.labels or task.outputs}
    shared = {label: output for label, output in wanted.items() if output in model.outputs}
    required = task.outputs if task.kind == "multi_class" else teacher.labels or teacher.columns
    if not shared or not set(required) <= set(shared):
        raise TonegateError(
            f"The labels of the teacher {teacher.name} ({', '.join(model.outputs)}) do not match "
            f"those of task {task.name} ({', '.join(wanted)}). Pair them under its `columns`."
        )
    values = np.full((len(texts), len(task.outputs)), np.nan, np.float32)
    if not texts:
        return values
    keys = content_keys(text.encode() for text in texts)
    model.cache.fill(
        keys,
        lambda rows: [texts[row] for row in rows],
        model.make_scorer,
        "teacher",
        model.ray_address,
    )
    logits = np.concatenate([model.cache[key] for key in keys], dtype=np.float32)
    # Softened scores show how the teacher ranks even the easy rows (Hinton et al. 2015).
    scores = probabilities(logits / (teacher.temperature or task.train.temperature), model.kind)
    for label, output in shared.items():
        values[:, task.outputs.index(label)] = scores[:, model.outputs.index(output)]
    return values / values.sum(axis=1, keepdims=True) if task.kind == "multi_class" else values


def teacher_weight(teacher: Teacher, task: Task) -> float:
    """`train.teacher_weight` is a teacher's share of a target that a source gives too."""
    share = min(task.train.teacher_weight, 0.99)
    return teacher.weight or share / (1 - share)


def _open(teacher: Teacher, params: Params) -> _Model:
    if teacher.hub is None:
        folder = locate(teacher.model)[0] if teacher.model else TaskPaths(teacher.name).bundle
        manifest = read_manifest(folder)
        code = ["pipeline/features/bundle_*.py", "pipeline/networks/*.py", "runtime/graph.py"]
        code += ["runtime/classifier.py", "runtime/normalise.py", "runtime/windows.py"]
        # Not the digest, which also covers thresholds and credits.
        recipe: list[object] = [manifest.checksums, manifest.scales, manifest.biases, precision()]
        cache = FeatureCache(params.cache, recipe, code)
        # The bundle lies on this machine alone, so a cluster cannot score with it.
        return _Model(manifest.labels, manifest.kind, cache, partial(_bundle_scorer, folder))
    config = AutoConfig.from_pretrained(checkpoint_folder(teacher.hub))
    outputs = [str(config.id2label[index]) for index in range(len(config.id2label))]
    # Transformers' own rule for whether a classifier ends in sigmoids or in a softmax.
    has_sigmoids = config.problem_type == "multi_label_classification" or len(outputs) == 1
    recipe = [checkpoint_revision(teacher.hub), teacher.max_tokens, precision()]
    return _Model(
        outputs,
        "multi_label" if has_sigmoids else "multi_class",
        FeatureCache(params.cache, recipe, ["pipeline/features/hub_scorer.py"]),
        partial(hub_scorer, teacher.hub, teacher.max_tokens),
        params.ray_address,
    )


def _bundle_scorer(folder: Path) -> Scorer:
    logits = bundle_scorer(folder)
    return lambda texts: list(logits(texts).astype(np.float16)[:, None])
