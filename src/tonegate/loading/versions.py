"""Reads a registered model's versions, and the tags that Tonegate keeps on them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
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
    def was_champion(self) -> bool:
        return PREDECESSORS in self.tags

    @property
    def best(self) -> int | None:
        """The better champion before it. None if a person overruled the gate to promote it."""
        summary = self.summary if SUMMARY in self.tags else {}
        return summary.get("best") if summary.get("decision") == CHAMPION else None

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
    if not store.exists:
        return []
    client = connect(store.uri)
    query = f"name = {json.dumps(name, ensure_ascii=False)}"
    found = list(page := client.search_model_versions(query))
    while page.token:
        found += (page := client.search_model_versions(query, page_token=page.token))
    aliases = client.get_registered_model(name).aliases if found else {}
    return [
        _convert(own, [alias for alias in aliases if str(aliases[alias]) == str(own.version)])
        for own in sorted(found, key=lambda own: int(own.version))
    ]


def with_alias(versions: list[Version], alias: str) -> Version | None:
    return next((version for version in versions if alias in version.aliases), None)


def find_version(store: Store, name: str, wanted: str) -> Version:
    """`wanted` is a number, an alias or "latest"."""
    if store.exists and not wanted.isdigit() and wanted != "latest":
        # One request, for servers that poll.
        client = connect(store.uri)
        with ignoring("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            return _convert(client.get_model_version_by_alias(name, wanted), [wanted])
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


@contextmanager
def ignoring(*error_codes: str) -> Iterator[None]:
    """MLflow raises one class of error, with a code for each cause."""
    from mlflow.exceptions import MlflowException

    try:
        yield
    except MlflowException as error:
        if error.error_code not in error_codes:
            raise


def _convert(version: Any, aliases: list[str]) -> Version:
    number = int(version.version)
    return Version(version.name, number, version.run_id, version.source, version.tags, aliases)
