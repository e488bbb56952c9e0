"""Brings a registered version's files to a local folder."""

import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from tonegate.loading.store import Store, connect, find_store, store_errors
from tonegate.loading.versions import DIGEST, Version, find_version
from tonegate.runtime import bundle
from tonegate.runtime.errors import TonegateError

# Folders among a run's artifacts.
MODEL = "model"
BUNDLE = f"{MODEL}/bundle"

_URI = re.compile(r"models:/(\w[\w-]*)[@/]([\w-]+)/?")
_BUNDLE_FILES = (bundle.MANIFEST, bundle.GRAPH, bundle.TOKENIZER, bundle.PREPROCESSING)


class MissingFilesError(TonegateError):
    """A version's files are gone from the disk that held them."""


def resolve_version(uri: str) -> str:
    """The number of the version that `uri` means at this moment."""
    store = find_store()
    with store_errors(store):
        return str(_find(store, uri).number)


def fetch_bundle(uri: str) -> tuple[Path, str]:
    """The bundle's folder and its version. A bundle on this machine is used where it lies."""
    store = find_store()
    with store_errors(store):
        version = _find(store, uri)
        return bundle_folder(store, version), str(version.number)


def bundle_folder(store: Store, version: Version) -> Path:
    if DIGEST not in version.tags:
        raise TonegateError(f"{version} was not registered by Tonegate, so it holds no bundle.")
    return fetch_folder(store, version, BUNDLE, _BUNDLE_FILES, verify_bundle)


def verify_bundle(folder: Path) -> None:
    bundle.verify_files(folder, bundle.read_manifest(folder))


def fetch_folder(
    store: Store,
    version: Version,
    part: str,
    names: Sequence[str],
    verify: Callable[[Path], None] | None = None,
) -> Path:
    """A folder of the version's run. A download counts only once it is whole and verified."""
    location = artifact_location(version, part)
    local = store.local_folder(location)
    if local and _holds(local, names):
        return local
    if local and not store.uri.startswith("http"):
        raise MissingFilesError(f"The files of {version} are missing from {local}.")
    cache = user_cache_path("tonegate") / "registry"
    cached = cache / re.sub(r"\W", "-", f"{version.run_id}/{part}")
    if _holds(cached, names):
        return cached
    with FileLock(cached.with_suffix(".lock")):
        if _holds(cached, names):
            return cached
        partial = cached.with_suffix(".partial")
        partial.mkdir(exist_ok=True)
        try:
            for name in names:
                if local:
                    _ask_server(store, version, f"{part}/{name}", partial / name)
                else:
                    _download(store, f"{location}/{name}", partial)
            if verify:
                verify(partial)
            shutil.rmtree(cached, ignore_errors=True)
            partial.rename(cached)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    return cached


def artifact_location(version: Version, part: str) -> str:
    return version.location.removesuffix(MODEL) + part


def _find(store: Store, uri: str) -> Version:
    if not (match := _URI.fullmatch(uri)):
        raise TonegateError(
            f"'{uri}' names no version. Write models:/NAME@champion or models:/NAME/NUMBER."
        )
    return find_version(store, match[1], match[2])


def _holds(folder: Path, names: Sequence[str]) -> bool:
    return all((folder / name).is_file() for name in names)


def _download(store: Store, location: str, folder: Path) -> None:
    connect(store.uri)
    from mlflow.artifacts import download_artifacts

    download_artifacts(location, dst_path=str(folder), tracking_uri=store.uri)


def _ask_server(store: Store, version: Version, path: str, target: Path) -> None:
    """For files on the server's own disk, which MLflow's client would look for on this one."""
    from mlflow.utils.credentials import get_default_host_creds
    from mlflow.utils.rest_utils import http_request

    query = {"run_id": version.run_id, "path": path}
    credentials = get_default_host_creds(store.uri)
    with http_request(credentials, "/get-artifact", "GET", params=query, stream=True) as reply:
        reply.raise_for_status()
        with target.open("wb") as file:
            file.writelines(reply.iter_content(1 << 20))
