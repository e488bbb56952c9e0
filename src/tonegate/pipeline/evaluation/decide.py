"""The decide stage: calibrates the exported graph, sets its thresholds, and writes the bundle."""

import json
import shutil
from dataclasses import replace
from typing import Any

import numpy as np

from tonegate.common.workspace import TaskPaths
from tonegate.evaluation.metrics import Array
from tonegate.evaluation.thresholds import choose_decisions
from tonegate.loading import locate
from tonegate.pipeline.evaluation.calibration import calibrate
from tonegate.pipeline.evaluation.languages import EARNING_ROC_AUC, language_scores
from tonegate.pipeline.features.hub import checkpoint_revision
from tonegate.pipeline.prepare.keys import KEY_VERSION
from tonegate.pipeline.prepare.rows import read_fitted, read_ledger, read_rows
from tonegate.pipeline.settings.task import LINEAGE_SETTINGS, Params, Task
from tonegate.runtime.bundle import Manifest, read_manifest, write_manifest
from tonegate.runtime.classifier import Classifier, probabilities
from tonegate.tables.labelled import label_matrix


def decide(task: Task, params: Params) -> None:
    paths = TaskPaths(task.name)
    exported = Classifier(paths.exported)
    texts, truth = _calibration_rows(task)
    logits = exported.logits(texts)
    scales, biases = calibrate(logits, truth, task.kind)
    scores = probabilities((logits * scales + biases).astype(np.float32), task.kind)
    decisions = choose_decisions(scores, truth, task.labels, task.kind, task.decisions)
    base = read_manifest(locate(task.base)[0]) if task.base else None
    if base and task.kept_labels:
        kept = [base.thresholds[base.labels.index(label)] for label in task.kept_labels]
        decisions["thresholds"] += kept
        decisions["review_thresholds"] += kept if decisions["review_thresholds"] else []
    lineage = exported.manifest.lineage | _lineage(task, base) | _languages(task, exported, base)
    manifest = replace(
        exported.manifest, scales=scales, biases=biases, lineage=lineage, **decisions
    )
    paths.bundle.mkdir(parents=True, exist_ok=True)
    for name in manifest.checksums:
        shutil.copyfile(paths.exported / name, paths.bundle / name)
    write_manifest(paths.bundle, manifest)


def _calibration_rows(task: Task) -> tuple[list[str], Array]:
    """Texts, and their labels. A label that `calibrate_on`'s sources lack takes all sources."""
    rows = read_fitted(TaskPaths(task.name).fitted, "validation")
    truth = label_matrix(rows, task.outputs)
    is_named = rows["source"].isin(task.calibrate_on).to_numpy()
    truth[np.ix_(~is_named, ~np.isnan(truth[is_named]).all(axis=0))] = np.nan
    is_used = ~np.isnan(truth).all(axis=1)
    return rows["text"][is_used].tolist(), truth[is_used]


def _languages(task: Task, classifier: Classifier, base: Manifest | None) -> dict[str, Any]:
    test = read_rows(TaskPaths(task.name).split, "test")
    scores = language_scores(classifier, test) if (test["language"] != task.language).any() else {}
    earned = [name for name, own in scores.items() if max(own.values()) >= EARNING_ROC_AUC]
    inherited = [name for name in base.languages if name not in scores] if base else []
    languages = dict.fromkeys([task.language, *sorted([*earned, *inherited])])
    return {"languages": list(languages), "language_scores": scores}


def _lineage(task: Task, base: Manifest | None) -> dict[str, Any]:
    paths = TaskPaths(task.name)
    return {
        **read_ledger(paths.split),
        "rows": json.loads(paths.history.read_bytes())["rows"],
        "encoder": task.encoder,
        "encoder_revision": (
            base.lineage["encoder_revision"] if base else checkpoint_revision(task.encoder)
        ),
        "teacher": ", ".join(dict.fromkeys(teacher.name for teacher in task.teachers)) or None,
        "base": base and f"{base.task} {base.digest[:12]}",
        "key_version": KEY_VERSION,
        "settings": task.model_dump(mode="json", include=set(LINEAGE_SETTINGS)),
    }
