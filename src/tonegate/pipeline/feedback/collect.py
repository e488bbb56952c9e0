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
from tonegate.pipeline.operations.state import LABS
from tonegate.pipeline.settings.task import Params, Task
from tonegate.runtime.errors import TonegateError

Record = dict[str, Any]

ID, DATE = "feedback_id", "decided_at"
FEEDBACK_FILES = "????-??-??-feedback.jsonl"


def decisions_by_task(params: Params) -> defaultdict[str, list[Decision]]:
    by_task: defaultdict[str, list[Decision]] = defaultdict(list)
    # A study's runs, in their own workspace, must not change with the day's traffic.
    for one in [] if Path.cwd().parent.match(str(LABS)) else FeedbackStore().decisions():
        by_task[one.model if one.model in params.tasks else one.task].append(one)
    for stray in sorted(by_task.keys() - params.tasks.keys()):
        print(printable(f"No task learns from the feedback for '{stray}': none has that name."))
    return by_task


def collect_feedback(task: Task, decisions: list[Decision]) -> None:
    if not decisions:
        return
    paths = TaskPaths(task.name)
    old = [*paths.labels.glob(FEEDBACK_FILES), *paths.reference.glob(FEEDBACK_FILES)]
    records = {record[ID]: (path.parent, record) for path in old for record in _read(path)}
    gone = are_forgotten([decision.text for decision in decisions])
    for decision, is_gone in zip(decisions, gone, strict=True):
        name = f"{decision.model}/{decision.id}"
        if name not in records or records[name][1][DATE] <= decision.decided_at:
            records.pop(name, None)
            labels = {label: (decision.labels or {}).get(label) for label in task.labels}
            if not is_gone and set(labels.values()) != {None}:
                folder = paths.reference if decision.reason == "random" else paths.labels
                fields = {"text": decision.text, **labels, ID: name, DATE: decision.decided_at}
                records[name] = folder, fields
    reference = [record for folder, record in records.values() if folder == paths.reference]
    if task.kind == "multi_label":
        _keep_fair_labels(reference, task)
    files = defaultdict(list)
    for folder, record in sorted(records.values(), key=lambda pair: (pair[1][DATE], pair[1][ID])):
        files[folder / f"{record[DATE][:10]}-feedback.jsonl"].append(record)
    for path, own in files.items():
        _write(path, own)
    for path in set(old).difference(files):
        path.unlink()
    counts = f"{len(records) - len(reference):,} corrections and {len(reference):,} reference rows"
    print(f"{task.name}: feedback gives {counts}")
    unused = [d.labels for d in decisions if d.labels and d.labels.keys().isdisjoint(task.labels)]
    if unused:
        named = printable(", ".join(unused[0]))
        print(f"{task.name}: {len(unused):,} decisions name none of its labels, only {named}")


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
