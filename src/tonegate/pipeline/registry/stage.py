"""The register stage. It runs every time, so a bundle that is known already must cost little."""

from tonegate.common.files import write_json
from tonegate.common.terminal import printable
from tonegate.common.workspace import TaskPaths
from tonegate.loading.fetch import MissingFilesError, bundle_folder
from tonegate.loading.store import Store, lock, prepare_store, store_errors
from tonegate.loading.versions import (
    CHAMPION,
    DIGEST,
    SETTINGS,
    Version,
    model_name,
    read_versions,
    with_alias,
)
from tonegate.pipeline.registry.aliases import Aliases
from tonegate.pipeline.registry.experiments import note_origin, running_experiment, settings_digest
from tonegate.pipeline.registry.summary import Outcome, Summary, outcome_lines, outcome_path
from tonegate.pipeline.settings.task import Params, Task
from tonegate.runtime.bundle import read_manifest


def register(task: Task, params: Params) -> None:
    outcome_path(task.name).unlink(missing_ok=True)
    manifest = read_manifest(TaskPaths(task.name).bundle)
    name = model_name(task.name, manifest.lineage["sample"])
    # Noted before anything can fail, or the next run would take an experiment for its own work.
    origins = note_origin(manifest.digest), note_origin(settings_digest(task))
    store = prepare_store(params.mlflow)
    with store_errors(store), lock(store, f"register-{name}"):
        versions = read_versions(store, name)
        known = _with_digest(versions, manifest.digest)
        is_new = known is None or known.is_unsettled
        versions = _settled(store, name, versions)
        if known is None or _has_lost_files(store, known):
            from tonegate.pipeline.registry.candidate import Candidate

            candidate = Candidate(store, task, name)
            if known is None:
                champion = with_alias(versions, CHAMPION)
                candidate.publish(candidate.judge(champion, _experiment(task, champion, *origins)))
                versions = _settled(store, name, read_versions(store, name))
            else:
                candidate.upload(known.run_id)
    version = next(v for v in versions if v.tags.get(DIGEST) == manifest.digest)
    champion = with_alias(versions, CHAMPION)
    summary: Summary = version.summary
    outcome: Outcome = {
        "model": name,
        "version": version.number,
        "run_id": version.run_id,
        "registered": is_new,
        "champion": champion.number if champion else None,
        **summary,
    }
    write_json(outcome_path(task.name), outcome)
    print(*map(printable, outcome_lines(outcome)), sep="\n")


def _settled(store: Store, name: str, versions: list[Version]) -> list[Version]:
    if not any(version.is_unsettled for version in versions):
        return versions
    Aliases(store, name).settle()
    return read_versions(store, name)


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


def _experiment(
    task: Task, champion: Version | None, of_bundle: str | None, of_settings: str | None
) -> str | None:
    """The experiment that this bundle is owed to. The champion's own settings are never one."""
    if champion and champion.tags.get(SETTINGS) == settings_digest(task):
        of_settings = None
    return running_experiment() or of_bundle or of_settings
