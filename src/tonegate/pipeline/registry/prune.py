"""Frees the space that versions and half-done runs take."""

import shutil

from tonegate.loading.fetch import artifact_location
from tonegate.loading.store import Store, connect, lock
from tonegate.loading.versions import SUMMARY, Version, ignoring, read_versions
from tonegate.pipeline.registry.aliases import Aliases

# On the run of a version that Tonegate deleted, to tell that from a person's deleting it.
PRUNED = "tonegate.pruned"


def prune(store: Store, name: str, keep: int, dry_run: bool = False) -> list[Version]:
    """Deletes versions that were never champion and have no alias, but for the newest `keep`."""
    Aliases(store, name).settle()
    with lock(store, "aliases"):
        unused = [own for own in _without_alias(read_versions(store, name)) if not own.was_champion]
        doomed = unused[: max(len(unused) - keep, 0)]
        _delete(store, [] if dry_run else doomed)
    return doomed


def bound_versions(store: Store, name: str, keep: int) -> list[Version]:
    """Leaves the last `keep` former champions, and the newest `keep` other versions."""
    with lock(store, "aliases"):
        versions = read_versions(store, name)
        line = Aliases(store, name).line(versions)
        # Rollbacks and the gate still need these.
        needed = {number for own in line[-keep - 1 :] for number in (own.number, own.best)}
        doomed = []
        for was_champion in (True, False):
            alike = [own for own in _without_alias(versions) if own.was_champion == was_champion]
            # Release 0.1, whose summaries have no `best`, promised to keep its versions.
            doomed += [v for v in alike[:-keep] if v.number not in needed and "best" in v.summary]
        _delete(store, doomed)
    return doomed


def _without_alias(versions: list[Version]) -> list[Version]:
    """Of those that Tonegate registered."""
    return [own for own in versions if SUMMARY in own.tags and not own.aliases]


def _delete(store: Store, versions: list[Version]) -> None:
    client = connect(store.uri)
    for version in versions:
        # The run may have been deleted in MLflow.
        with ignoring("INVALID_PARAMETER_VALUE", "RESOURCE_DOES_NOT_EXIST"):
            client.set_tag(version.run_id, PRUNED, version.number)
        # The version goes before its files, so that none is ever left without them.
        client.delete_model_version(version.name, str(version.number))
        delete_files(store, artifact_location(version, ""))


def delete_files(store: Store, location: str) -> None:
    if folder := store.local_folder(location):
        shutil.rmtree(folder, ignore_errors=True)
    else:
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        get_artifact_repository(location.rstrip("/"), tracking_uri=store.uri).delete_artifacts()
