"""The evaluate stage: scores a task's bundle on its test rows, and writes the report."""

import json
from pathlib import Path

import pandas as pd

from tonegate.common.workspace import TaskPaths
from tonegate.evaluation.behaviour import check_behaviour, passes_by_kind
from tonegate.evaluation.details import Assessment, Assessor, Details
from tonegate.evaluation.report import write_report
from tonegate.evaluation.scores import headline_rows, with_scores
from tonegate.evaluation.thresholds import shortfall
from tonegate.pipeline.prepare.rows import read_ledger, read_rows
from tonegate.pipeline.settings.task import Params, Task
from tonegate.runtime.bundle import Manifest
from tonegate.runtime.classifier import Classifier
from tonegate.runtime.errors import TonegateError


def evaluate(task: Task, params: Params) -> None:
    paths = TaskPaths(task.name)
    _check_settings(task)
    assessor = Assessor(Classifier(paths.bundle), task.evaluate)
    manifest = assessor.classifier.manifest
    checks = check_behaviour(assessor.classifier, task.evaluate.behaviour)
    scored = with_scores(assessor.classifier, read_rows(paths.split, "test"))
    pooled = headline_rows(scored)
    if pooled.empty:
        raise TonegateError(f"Task '{task.name}' has no test rows. Add labelled rows.")
    sources = _assess_sources(task, assessor, scored, paths.split)
    labellers = dict.fromkeys(s["labelled_by"] for s in sources.values() if not s["test_only"])
    headline = assessor.assess(
        pooled.drop(columns=pooled.filter(regex="^slice_").columns),
        "; ".join(filter(None, labellers)),
        test_only=False,
    )
    details = Details(
        digest=manifest.digest,
        two_class=task.evaluate.two_class,
        warnings=_warnings(task, manifest),
        headline=headline,
        sources=sources,
        behaviour=passes_by_kind(checks),
    )
    epochs = json.loads(paths.history.read_bytes())["epochs"]
    write_report(paths.report, details, assessor, scored, checks, epochs)


def _check_settings(task: Task) -> None:
    needed = 2 if task.kind == "multi_class" else 1
    if len(set(task.evaluate.two_class)) not in (0, needed):
        shape = "[positive, negative]" if needed == 2 else "one label"
        raise TonegateError(f"{task.name}: in a {task.kind} task, evaluate.two_class is {shape}.")
    if task.kind == "multi_class" and any(source.adapt_on for source in task.sources.values()):
        raise TonegateError(f"{task.name}: adapt_on needs multi_label, which has thresholds.")


def _assess_sources(
    task: Task, assessor: Assessor, scored: pd.DataFrame, split: Path
) -> dict[str, Assessment]:
    ledger = read_ledger(split)["sources"]
    by_source = {str(name): rows for name, rows in scored.groupby("source", sort=False)}
    sources = {}
    for name, rows in by_source.items():
        labelled_by = ledger.get(name, {}).get("labelled_by", "")
        sources[name] = assessor.assess(rows, labelled_by, test_only=headline_rows(rows).empty)
        tuning = task.sources[name].adapt_on if name in task.sources else None
        if tuning in by_source:
            sources[name]["adapted"] = assessor.adapt(rows, by_source[tuning], task.decisions)
    return sources


def _warnings(task: Task, manifest: Manifest) -> list[str]:
    warnings = []
    if manifest.lineage.get("sample"):
        warnings.append("Trained and scored on the model-written sample: a demonstration only.")
    if missing := manifest.lineage.get("missing"):
        warnings.append(f"Optional sources that had no file: {', '.join(missing)}.")
    for label, reached in manifest.operating_points.items():
        if missed := shortfall(task.decisions.labels.get(label, task.decisions.default), reached):
            warnings.append(f"{label}: {missed} on validation rows.")
    return warnings
