"""Reads a registered model's versions. SQLite is read directly, to spare MLflow's import."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tonegate.loading.store import Store, connect, without_passwords
from tonegate.runtime.errors import TonegateError

CHAMPION = "champion"
CHALLENGER = "challenger"

DIGEST = "tonegate.digest"
SETTINGS = "tonegate.settings"
SUMMARY = "tonegate.summary"
# Only on a version that has been champion: the champions before it, oldest first.
PREDECESSORS = "tonegate.predecessors"
# Followed by the time in nanoseconds.
EVENT = "tonegate.event."


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    run_id: str
    # The MLflow model's folder, which holds the bundle.
    location: str
    tags: dict[str, str] = field(default_factory=dict)
    aliases: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.name} version {self.number}"

    @property
    def summary(self) -> Any:
        """What the gate found, as the register stage wrote it."""
        return json.loads(self.tags[SUMMARY])

    @property
    def predecessors(self) -> list[int]:
        return list(json.loads(self.tags.get(PREDECESSORS, "[]")))

    @property
    def events(self) -> list[tuple[int, str]]:
        events = ((key, text) for key, text in self.tags.items() if key.startswith(EVENT))
        return sorted((int(key.removeprefix(EVENT)), text) for key, text in events)

    @property
    def is_unsettled(self) -> bool:
        """Registered by a run that died before it could move the aliases."""
        return SUMMARY in self.tags and not self.events


def model_name(task: str, sample: bool) -> str:
    return f"{task}-sample" if sample else task


def read_versions(store: Store, name: str) -> list[Version]:
    """Oldest first, and none if there is no such model or store."""
    versions = _from_sqlite(store.file, name) if store.file else _from_mlflow(store.uri, name)
    return sorted(versions, key=lambda version: version.number)


def with_alias(versions: list[Version], alias: str) -> Version | None:
    return next((version for version in versions if alias in version.aliases), None)


def find_version(store: Store, name: str, wanted: str) -> Version:
    """`wanted` is a number, an alias or "latest"."""
    if not store.file and not wanted.isdigit() and wanted != "latest":
        from_alias = _by_alias(store.uri, name, wanted)
        if from_alias is not None:
            return from_alias
    versions = read_versions(store, name)
    for version in reversed(versions):
        if wanted in (str(version.number), "latest", *version.aliases):
            return version
    if versions:
        known = ", ".join(" @".join([str(v.number), *v.aliases]) for v in versions[-10:])
        raise TonegateError(f"Model '{name}' has no version '{wanted}'. Its latest are: {known}.")
    if read_versions(store, sample := model_name(name, sample=True)):
        advice = f"The task has been trained on the sample only, as '{sample}'."
    else:
        advice = "Check the name, train it with `dvc repro`, or set MLFLOW_TRACKING_URI."
    raise TonegateError(f"No model '{name}' in {without_passwords(store.uri)}. {advice}")


def _from_sqlite(file: Path, name: str) -> list[Version]:
    if not file.is_file():
        return []
    with closing(sqlite3.connect(file, timeout=30)) as database:
        database.execute("BEGIN")
        tables = {table for (table,) in database.execute("SELECT name FROM sqlite_master")}
        if "registered_model_aliases" not in tables:
            return []

        def select(columns: str, table: str) -> sqlite3.Cursor:
            return database.execute(f"SELECT {columns} FROM {table} WHERE name = ?", [name])

        rows = select("version, run_id, source, current_stage", "model_versions")
        versions = {row[0]: Version(name, *row[:3]) for row in rows if row[3] != "Deleted_Internal"}
        for number, key, value in select("version, key, value", "model_version_tags"):
            if number in versions:
                versions[number].tags[key] = value
        for number, alias in select("version, alias", "registered_model_aliases"):
            if number in versions:
                versions[number].aliases.append(alias)
    return list(versions.values())


def _from_mlflow(uri: str, name: str) -> list[Version]:
    client = connect(uri)
    query = f"name = {json.dumps(name, ensure_ascii=False)}"
    found = list(page := client.search_model_versions(query))
    while page.token:
        found += (page := client.search_model_versions(query, page_token=page.token))
    aliases = client.get_registered_model(name).aliases if found else {}
    return [
        _convert(own, [alias for alias in aliases if str(aliases[alias]) == str(own.version)])
        for own in found
    ]


def _by_alias(uri: str, name: str, alias: str) -> Version | None:
    """One request, for servers that poll."""
    client = connect(uri)
    from mlflow.exceptions import MlflowException

    try:
        return _convert(client.get_model_version_by_alias(name, alias), [alias])
    except MlflowException as error:
        if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            return None
        raise


def _convert(version: Any, aliases: list[str]) -> Version:
    number = int(version.version)
    return Version(version.name, number, version.run_id, version.source, version.tags, aliases)
