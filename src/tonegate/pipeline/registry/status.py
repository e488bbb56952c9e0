"""What is champion, where it came from, and what was decided lately."""

from collections.abc import Iterator
from datetime import datetime

from tonegate.common.settings import PARAMS
from tonegate.loading.store import Store
from tonegate.loading.versions import (
    CHALLENGER,
    CHAMPION,
    DIGEST,
    SUMMARY,
    Version,
    find_version,
    model_name,
    read_versions,
    with_alias,
)
from tonegate.pipeline.registry.aliases import Aliases
from tonegate.pipeline.registry.summary import evidence_lines
from tonegate.pipeline.settings.task import load_params

_LAST_DECISIONS = 5


def registered_name(store: Store, task: str) -> str:
    """The task's model, or its sample model while it has no other."""
    # Where there is neither, `find_version` raises the error that says so.
    return _existing_name(store, task) or find_version(store, task, "latest").name


def registered_names(store: Store, tasks: list[str] | None) -> dict[str, str | None]:
    """By task. With no tasks given, those of the workspace, some of which may have no model."""
    if tasks:
        return {task: registered_name(store, task) for task in tasks}
    return {
        task: _existing_name(store, task) for task in load_params(store.workspace / PARAMS).tasks
    }


def champion_line(store: Store, task: str) -> str:
    champion = with_alias(read_versions(store, _existing_name(store, task) or task), CHAMPION)
    return f"The champion is still {champion}." if champion else f"{task} has no champion."


def status_lines(store: Store, name: str) -> Iterator[str]:
    versions = Aliases(store, name).settle()
    champion = with_alias(versions, CHAMPION)
    if champion is None:
        yield f"{name}: no champion"
    else:
        yield f"{name}: the champion is version {champion.number} (models:/{name}@{CHAMPION})"
        yield from (f"  {line}" for line in _lineage(champion))
    if (challenger := with_alias(versions, CHALLENGER)) and SUMMARY in challenger.tags:
        yield f"  Challenger: version {challenger.number} (tonegate promote {name})"
        yield from (f"    {line}" for line in evidence_lines(challenger.summary))
    yield "  Last decisions:"
    events = sorted((time, v.number, text) for v in versions for time, text in v.events)
    for time, number, text in reversed(events[-_LAST_DECISIONS:]):
        yield f"    {datetime.fromtimestamp(time / 1e9):%Y-%m-%d %H:%M}  version {number}  {text}"


def _lineage(version: Version) -> Iterator[str]:
    if SUMMARY not in version.tags:
        return
    summary = version.summary
    shown = [name for name in ("mean_roc_auc", "macro_f1") if name in summary["metrics"]]
    yield "Scores: " + ", ".join(f"{name} {summary['metrics'][name]:.4f}" for name in shown)
    lineage = {"Bundle": version.tags[DIGEST][:12], "MLflow run": version.run_id}
    yield from (f"{title}: {text}" for title, text in (summary["lineage"] | lineage).items())


def _existing_name(store: Store, task: str) -> str | None:
    names = (model_name(task, sample) for sample in (False, True))
    return next((name for name in names if read_versions(store, name)), None)
