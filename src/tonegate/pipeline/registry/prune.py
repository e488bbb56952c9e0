"""Frees the space that versions and half-done runs take."""

import shutil

from tonegate.loading.fetch import artifact_location
from tonegate.loading.store import Store, connect, lock
from tonegate.loading.versions import DIGEST, PREDECESSORS, Version, read_versions
from tonegate.pipeline.registry.aliases import Aliases


def prune(store: Store, name: str, keep: int, dry_run: bool = False) -> list[Version]:
    """Deletes versions that were never champion and have no alias, but for the newest `keep`."""
    Aliases(store, name).settle()
    with lock(store, "aliases"):
        versions = read_versions(store, name)
        former = {number for version in versions for number in version.predecessors}
        unused = [
            version
            for version in versions
            if DIGEST in version.tags
            and not (version.aliases or PREDECESSORS in version.tags or version.number in former)
        ]
        doomed = unused[: max(len(unused) - keep, 0)]
        for version in [] if dry_run else doomed:
            # The version goes first, so that none is ever left without its files.
            connect(store.uri).delete_model_version(name, str(version.number))
            delete_files(store, artifact_location(version, ""))
    return doomed


def delete_files(store: Store, location: str) -> None:
    if folder := store.local_folder(location):
        shutil.rmtree(folder, ignore_errors=True)
    else:
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        get_artifact_repository(location.rstrip("/"), tracking_uri=store.uri).delete_artifacts()
