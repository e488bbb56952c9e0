"""Where MLflow's records and files are. MLflow takes seconds to import, so only `connect` does."""

import logging
import os
import re
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from filelock import FileLock

from tonegate.common.files import replacing
from tonegate.common.http import skip_proxies_for_loopback
from tonegate.common.settings import PARAMS, Registry, WorkspaceSettings, read_settings
from tonegate.runtime.errors import TonegateError, needs_extra

if TYPE_CHECKING:
    from mlflow import MlflowClient

# MLflow's own defaults, so that `mlflow ui` and `load_model` need no set-up in a workspace.
DATABASE = "mlflow.db"
ARTIFACTS = "mlruns"

_SQLITE = "sqlite:///"
_PASSWORD = re.compile(r"(://[^/\s:@]*:)\S+(?=@)|(password=)[^\s&]+")
_LIBRARIES = {"alembic", "boto3", "botocore", "mlflow", "requests", "sqlalchemy", "sqlite3"}
_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


@dataclass(frozen=True)
class Store:
    uri: str
    # None leaves the choice to the MLflow server at `uri`.
    artifacts: str | None
    # The SQLite file, if `uri` names one.
    file: Path | None
    workspace: Path

    @property
    def exists(self) -> bool:
        """MLflow's client would create a missing SQLite file, even to read."""
        return self.file is None or self.file.is_file()

    def local_folder(self, location: str) -> Path | None:
        """An artifact location as a folder here, wherever the store has been moved or mounted."""
        if (folder := _as_path(location)) is None:
            return None
        _, found, rest = folder.as_posix().rpartition(f"/{ARTIFACTS}/")
        moved = (self.file.parent if self.file else self.workspace) / ARTIFACTS / rest
        return moved if found and moved.exists() else folder


def workspace_root() -> Path:
    # Queued experiments run in a temporary copy, which takes its files with it.
    if "DVC_EXP_NAME" in os.environ and "DVC_ROOT" in os.environ:
        return Path(os.environ["DVC_ROOT"])
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / PARAMS).is_file()), here)


def find_store(settings: Registry | None = None) -> Store:
    """By MLFLOW_TRACKING_URI, else by the workspace's settings. Creates nothing."""
    workspace = workspace_root()
    uri = os.environ.get("MLFLOW_TRACKING_URI")
    if settings is None:
        has_settings = not uri and (workspace / PARAMS).is_file()
        settings = (
            read_settings(workspace / PARAMS, WorkspaceSettings).mlflow
            if has_settings
            else Registry()
        )
    uri = uri or settings.uri or _SQLITE + DATABASE
    # SQLAlchemy's default driver differs between its releases.
    uri = uri.replace("postgresql://", "postgresql+psycopg2://", 1)
    file = workspace / unquote(urlsplit(uri).path[1:]) if uri.startswith(_SQLITE) else None
    artifacts = settings.artifacts
    if artifacts is None and not uri.startswith("http"):
        artifacts = str((file.parent if file else workspace) / ARTIFACTS)
    if artifacts and (folder := _as_path(artifacts)):
        artifacts = (workspace / folder).as_uri()
    return Store(_sqlite_uri(file) if file else uri, artifacts, file, workspace)


def prepare_store(settings: Registry | None = None) -> Store:
    """The store, created if need be. `mlflow server` takes its `uri` and `artifacts`."""
    store = find_store(settings)
    with store_errors(store):
        if store.file and not store.exists:
            with lock(store, "store"):
                if not store.exists:
                    _create(store.file)
        follow_move(store)
    return store


def follow_move(store: Store) -> None:
    """MLflow records absolute paths, and has no call that changes them after a move.

    So this is the one place that uses its tables, and pyproject.toml caps its version.
    """
    if not (store.file and store.exists):
        return
    client = connect(store.uri)
    from mlflow.entities import ViewType

    for experiment in client.search_experiments(ViewType.ALL):
        old = experiment.artifact_location
        if (folder := store.local_folder(old)) and folder != _as_path(old):
            with closing(sqlite3.connect(store.file, timeout=30)) as database, database:
                for table, column in _PATH_COLUMNS:
                    database.execute(
                        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                        f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                        {"old": old, "new": folder.as_uri()},
                    )


@cache
def connect(uri: str) -> "MlflowClient":
    skip_proxies_for_loopback()
    if uri.startswith(_SQLITE):
        # A pooled connection would go on reading a file that has been deleted or restored.
        os.environ.setdefault("MLFLOW_SQLALCHEMYSTORE_POOLCLASS", "NullPool")
    # By default MLflow tries a server that is down for minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    with needs_extra("registry"):
        from mlflow import MlflowClient
    logging.getLogger("mlflow").setLevel(os.environ.get("MLFLOW_LOGGING_LEVEL", "CRITICAL").upper())
    if uri.startswith(("postgresql", "mysql")):
        import sqlalchemy

        sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect().close()
    return MlflowClient(uri, uri)


@contextmanager
def store_errors(store: Store) -> Iterator[None]:
    """Puts what the store's libraries raise into one line."""
    try:
        yield
    except ModuleNotFoundError as error:
        with needs_extra("team" if str(error.name).startswith(("boto", "psycopg")) else "pipeline"):
            raise
    except Exception as error:
        if type(error).__module__.partition(".")[0] not in _LIBRARIES:
            raise
        cause = str(error).strip().partition("\n")[0][:400]
        message = f"MLflow's store at {store.uri} failed: {cause}"
        raise TonegateError(without_passwords(message)) from error


def lock(store: Store, name: str) -> FileLock:
    """The operating system releases it when its holder dies."""
    return FileLock(store.workspace / ".tonegate" / "locks" / f"{name}.lock")


def without_passwords(text: str) -> str:
    return _PASSWORD.sub(r"\1\2***", text)


def _create(file: Path) -> None:
    """MLflow builds its tables in many steps, and cannot finish a half-built file."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        built = Path(folder, DATABASE)
        connect(_sqlite_uri(built)).search_registered_models()
        with replacing(file) as partial:
            partial.write_bytes(built.read_bytes())


def _sqlite_uri(file: Path) -> str:
    return _SQLITE + file.as_posix().replace("%", "%25").replace("?", "%3F").replace("#", "%23")


def _as_path(location: str) -> Path | None:
    parts = urlsplit(location)
    if parts.scheme == "file":
        return Path(url2pathname(f"//{parts.netloc}{parts.path}" if parts.netloc else parts.path))
    # One letter is a Windows drive.
    return Path(location) if len(parts.scheme) < 2 else None
