"""A teacher's scores for a student's training texts, cached like any feature."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from tonegate.common.workspace import TaskPaths
from tonegate.loading import locate
from tonegate.pipeline.features.bundle_scorer import bundle_scorer
from tonegate.pipeline.features.cache import FeatureCache, Rows, content_keys
from tonegate.pipeline.features.device import BATCH_TOKENS, best_device, fast_dtype
from tonegate.pipeline.features.hub import checkpoint_folder, checkpoint_revision
from tonegate.pipeline.settings.task import Params, Task, Teacher
from tonegate.runtime.bundle import read_manifest
from tonegate.runtime.errors import TonegateError
from tonegate.runtime.windows import length_batches

Scorer = Callable[[list[str]], Sequence[Rows]]


def teacher_logits(
    texts: list[str], teacher: Teacher, task: Task, params: Params
) -> NDArray[np.float32]:
    """A column for each of the task's labels; NaN for a label or text that the teacher skips."""
    make_scorer: Callable[[], Scorer]
    if teacher.hub is not None:
        names = AutoConfig.from_pretrained(checkpoint_folder(teacher.hub)).id2label
        labels = [str(names[index]) for index in range(len(names))]
        recipe = {"teacher": checkpoint_revision(teacher.hub), "max_tokens": teacher.max_tokens}
        make_scorer = partial(_hub_scorer, teacher.hub, teacher.max_tokens)
        address = params.ray_address
    else:
        folder = locate(teacher.model)[0] if teacher.model else TaskPaths(teacher.task or "").bundle
        manifest = read_manifest(folder)
        labels, recipe = manifest.labels, {"teacher": manifest.digest}
        make_scorer = partial(_bundle_scorer, folder)
        # The bundle lies on this machine alone.
        address = None
    shared = [label for label in task.labels if label in labels]
    if not shared or (task.kind == "multi_class" and set(labels) != set(task.labels)):
        raise TonegateError(
            f"The teacher's labels ({', '.join(labels)}) do not match those of task {task.name} "
            f"({', '.join(task.labels)})."
        )
    cache = FeatureCache(params.cache / "features", recipe)
    keys = content_keys(text.encode() for text in texts)
    cache.fill(keys, lambda rows: [texts[row] for row in rows], make_scorer, "teacher", address)
    taught = np.concatenate([cache[key] for key in keys])
    logits = np.full((len(texts), len(task.labels)), np.nan, np.float32)
    for label in shared:
        logits[:, task.labels.index(label)] = taught[:, labels.index(label)]
    return logits


def _hub_scorer(name: str, max_tokens: int) -> Scorer:
    """It reads raw text with its own tokenizer. A longer text gets NaN, not a cut text's score."""
    device, folder = best_device(), checkpoint_folder(name)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=fast_dtype(device))
    model.to(device)

    @torch.inference_mode()
    def score(texts: list[str]) -> Sequence[Rows]:
        ids = tokenizer(texts, truncation=True, max_length=max_tokens + 1)["input_ids"]
        lengths = np.array(list(map(len, ids)))
        fitting = np.flatnonzero(lengths <= max_tokens)
        logits = np.full((len(texts), 1, model.config.num_labels), np.nan, np.float16)
        for chosen in length_batches(lengths[fitting], BATCH_TOKENS):
            rows = fitting[chosen]
            batch = tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt")
            logits[rows, 0] = model(**batch.to(device)).logits.float().cpu().numpy()
        return list(logits)

    return score


def _bundle_scorer(folder: Path) -> Scorer:
    logits = bundle_scorer(folder)
    return lambda texts: list(logits(texts).astype(np.float16)[:, None])
