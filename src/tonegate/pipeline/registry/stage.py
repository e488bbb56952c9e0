"""The register stage. It runs every time, so a bundle that is known already must cost little."""

from pathlib import Path
from typing import Any

from mlflow.entities import Run, ViewType

from tonegate.common.files import write_json
from tonegate.common.terminal import printable
from tonegate.common.workspace import TaskPaths
from tonegate.loading.fetch import MissingFilesError, bundle_folder
from tonegate.loading.store import Store, connect, lock, prepare_store, store_errors
from tonegate.loading.versions import (
    CHAMPION,
    DIGEST,
    Version,
    ignoring,
    model_name,
    read_versions,
    with_alias,
)
from tonegate.pipeline.operations.dvc_cache import delete_old_outputs
from tonegate.pipeline.registry.aliases import Aliases
from tonegate.pipeline.registry.experiments import note_origin, settings_digest
from tonegate.pipeline.registry.prune import PRUNED, bound_versions
from tonegate.pipeline.registry.summary import SHOWN_ROWS, outcome_lines, outcome_path
from tonegate.pipeline.settings.task import Params, Task
from tonegate.runtime.bundle import file_checksum, read_manifest

# On a run: the checksum of the report that it holds.
_REPORT = "tonegate.report"


def register(task: Task, params: Params) -> None:
    outcome_path(task.name).unlink(missing_ok=True)
    manifest = read_manifest(TaskPaths(task.name).bundle)
    name = model_name(task.name, manifest.lineage["sample"])
    # Noted before anything can fail, or the next run would take an experiment for its own work.
    note_origin(manifest.digest)
    note_origin(settings_digest(task))
    store = prepare_store(params.mlflow)
    aliases = Aliases(store, name)
    outcome: Any = {"model": name, "version": None, "differences": [], "pruned": []}
    with store_errors(store), lock(store, f"register-{name}"):
        version = _with_digest(read_versions(store, name), manifest.digest)
        outcome["registered"] = bool(version and version.is_unsettled)
        versions = aliases.settle()
        earlier = None if version else _run_of_deleted_version(store, name, manifest.digest)
        if not version and (not earlier or PRUNED in earlier.data.tags):
            from tonegate.pipeline.registry.candidate import Candidate

            candidate = Candidate(store, task, name)
            candidate.publish(candidate.judge(versions, was_pruned=earlier is not None))
            differences = candidate.differences.head(SHOWN_ROWS).to_dict("records")
            outcome |= {"registered": True, "differences": differences}
            versions = aliases.settle()
        if version := _with_digest(versions, manifest.digest):
            _keep_files_current(store, task, version)
            outcome |= {"version": version.number, "run_id": version.run_id, **version.summary}
        if outcome["registered"] and task.gate.keep_versions:
            pruned = bound_versions(store, name, task.gate.keep_versions)
            outcome["pruned"] = sorted(own.number for own in pruned)
            delete_old_outputs(task.name)
    champion = with_alias(versions, CHAMPION)
    outcome["champion"] = champion.number if champion else None
    write_json(outcome_path(task.name), outcome)
    print(*map(printable, outcome_lines(outcome)), sep="\n")


def _run_of_deleted_version(store: Store, name: str, digest: str) -> Run | None:
    """MLflow forgets a deleted version, but keeps its run. Deleting the whole model starts anew."""
    client = connect(store.uri)
    with ignoring("RESOURCE_DOES_NOT_EXIST"):
        since = client.get_registered_model(name).creation_timestamp
        query = f"attributes.status = 'FINISHED' and attributes.end_time >= {since}"
        query += f" and tags.`{DIGEST}` = '{digest}'"
        experiments = [own.experiment_id for own in client.search_experiments(ViewType.ALL)]
        return next(iter(client.search_runs(experiments, query, ViewType.ALL)), None)
    return None


def _keep_files_current(store: Store, task: Task, version: Version) -> None:
    client, paths = connect(store.uri), TaskPaths(task.name)
    report = " ".join(map(file_checksum, sorted(filter(Path.is_file, paths.report.iterdir()))))
    # A run that was deleted in MLflow takes no more files.
    with ignoring("RESOURCE_DOES_NOT_EXIST"):
        if (run := client.get_run(version.run_id)).info.lifecycle_stage != "active":
            return
        if has_lost_files := _has_lost_files(store, version):
            from tonegate.pipeline.registry.candidate import Candidate

            Candidate(store, task, version.name).upload(version.run_id)
        if has_lost_files or run.data.tags.get(_REPORT) != report:
            from tonegate.pipeline.registry.tracking import publish_report

            publish_report(store, version, paths)
            client.set_tag(version.run_id, _REPORT, report)


def _with_digest(versions: list[Version], digest: str) -> Version | None:
    return next((version for version in versions if version.tags.get(DIGEST) == digest), None)


def _has_lost_files(store: Store, version: Version) -> bool:
    if store.file is None or store.local_folder(version.location) is None:
        return False
    try:
        bundle_folder(store, version)
    except MissingFilesError:
        return True
    return False
