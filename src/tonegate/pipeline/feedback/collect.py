"""Writes the feedback table's decisions as label files, which a run reads like any others.

The files keep what the table no longer has, so a clone that lacks the table loses nothing.
"""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from tonegate.common.files import replacing
from tonegate.common.terminal import printable
from tonegate.common.workspace import TaskPaths
from tonegate.feedback.forgotten import are_forgotten
from tonegate.feedback.store import Decision, FeedbackStore
from tonegate.pipeline.operations.state import STATE
from tonegate.pipeline.settings.task import Params, Task
from tonegate.runtime.errors import TonegateError

Record = dict[str, Any]

ID, DATE = "feedback_id", "decided_at"
FEEDBACK_FILES = "????-??-??-feedback.jsonl"


def collect_feedback(task: Task, params: Params) -> None:
    # A study's runs, in their own workspace, must not change with the day's traffic.
    if STATE.name in Path.cwd().parts:
        return
    by_task = defaultdict(list)
    for decision in FeedbackStore().decisions():
        by_task[decision.model if decision.model in params.tasks else decision.task].append(
            decision
        )
    if task.name == next(iter(params.tasks)):
        for stray in sorted(by_task.keys() - params.tasks.keys()):
            print(printable(f"No task learns from the feedback for '{stray}': none has that name."))
    decisions = by_task[task.name]
    if not decisions:
        return
    paths = TaskPaths(task.name)
    old = [*paths.labels.glob(FEEDBACK_FILES), *paths.reference.glob(FEEDBACK_FILES)]
    records = {record[ID]: (path.parent, record) for path in old for record in _read(path)}
    for decision, is_gone in zip(
        decisions, are_forgotten([d.text for d in decisions]), strict=True
    ):
        name = f"{decision.model}/{decision.id}"
        if name not in records or records[name][1][DATE] <= decision.decided_at:
            records.pop(name, None)
            labels = {label: (decision.labels or {}).get(label) for label in task.labels}
            if not is_gone and set(labels.values()) != {None}:
                folder = paths.reference if decision.reason == "random" else paths.labels
                fields = {"text": decision.text, **labels, ID: name, DATE: decision.decided_at}
                records[name] = folder, fields
    if task.kind == "multi_label":
        _keep_fair_labels([own for at, own in records.values() if at == paths.reference], task)
    files = defaultdict(list)
    for folder, record in sorted(records.values(), key=lambda pair: (pair[1][DATE], pair[1][ID])):
        files[folder / f"{record[DATE][:10]}-feedback.jsonl"].append(record)
    for path, own in files.items():
        _write(path, own)
    for path in set(old).difference(files):
        path.unlink()
    _report(task, decisions, len(records), sum(at == paths.reference for at, _ in records.values()))


def _keep_fair_labels(reference: list[Record], task: Task) -> None:
    """A plain "block" gives one label and "allow" gives all, so the others would seem too rare."""
    for label in task.labels:
        if any(own.get(label) is None for own in reference):
            for own in reference:
                own[label] = None


def _read(path: Path) -> list[Record]:
    try:
        records = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        if all(isinstance(record[ID], str) and isinstance(record[DATE], str) for record in records):
            return records
    except (ValueError, KeyError, TypeError):
        pass
    raise TonegateError(
        f"{path} is not as Tonegate wrote it. If it is yours, give it another name."
    )


def _write(path: Path, records: list[Record]) -> None:
    content = "".join(f"{json.dumps(record, ensure_ascii=False)}\n" for record in records).encode()
    if not path.exists() or path.read_bytes() != content:
        with replacing(path) as partial:
            partial.write_bytes(content)


def _report(task: Task, decisions: list[Decision], rows: int, reference: int) -> None:
    counts = f"{rows - reference:,} corrections and {reference:,} reference rows"
    print(f"{task.name}: feedback gives {counts}")
    unused = [one for one in decisions if one.labels and one.labels.keys().isdisjoint(task.labels)]
    if unused:
        labels = ", ".join(unused[0].labels or ())
        print(
            printable(
                f"{task.name}: {len(unused):,} decisions name none of its labels, only {labels}"
            )
        )
