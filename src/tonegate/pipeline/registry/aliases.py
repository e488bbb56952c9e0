"""Moves @champion and @challenger. Each move is recorded on the versions that it concerns."""

import json
import time
from dataclasses import dataclass

from tonegate.loading.fetch import bundle_folder, verify_bundle
from tonegate.loading.store import Store, connect, lock
from tonegate.loading.versions import (
    CHALLENGER,
    CHAMPION,
    DIGEST,
    EVENT,
    PREDECESSORS,
    SETTINGS,
    SUMMARY,
    Version,
    find_version,
    read_versions,
    with_alias,
)
from tonegate.pipeline.registry.experiments import adopt
from tonegate.runtime.errors import TonegateError


@dataclass(frozen=True)
class Aliases:
    store: Store
    name: str

    def settle(self) -> None:
        """Carries out the decision on each new version. Safe to repeat after a crash."""
        with lock(self.store, "aliases"):
            self._settle()

    def promote(self, wanted: str = CHALLENGER) -> str:
        with lock(self.store, "aliases"):
            self._settle()
            version, champion = find_version(self.store, self.name, wanted), self._champion()
            if CHAMPION in version.aliases:
                return f"{version} is the champion already."
            verify_bundle(bundle_folder(self.store, version))
            self._crown(version, _line(champion))
            self._record(version, f"Promoted by hand{_in_place_of(champion)}.")
            if CHALLENGER in version.aliases:
                connect(self.store.uri).delete_registered_model_alias(self.name, CHALLENGER)
            for tag in (DIGEST, SETTINGS):
                adopt(version.tags[tag])
        return f"{version} is the champion{_in_place_of(champion)}."

    def rollback(self) -> str:
        with lock(self.store, "aliases"):
            self._settle()
            champion = find_version(self.store, self.name, CHAMPION)
            versions = {version.number: version for version in self._versions()}
            earlier = [number for number in champion.predecessors if number in versions]
            if not earlier:
                raise TonegateError(
                    f"No champion came before {champion}. "
                    f"To choose a version, run: tonegate promote {self.name} VERSION"
                )
            previous = versions[earlier.pop()]
            verify_bundle(bundle_folder(self.store, previous))
            self._crown(previous, earlier)
            self._record(previous, f"Restored by rollback{_in_place_of(champion)}.")
            self._point(CHALLENGER, champion)
        return f"{previous} is the champion again{_in_place_of(champion)}."

    def _settle(self) -> None:
        for version in filter(lambda version: version.is_unsettled, self._versions()):
            client = connect(self.store.uri)
            summary, champion = version.summary, self._champion()
            expected = (summary["compared_with"], version.number)
            if summary["decision"] == CHAMPION and (champion and champion.number) not in expected:
                summary["decision"] = "challenger"
                summary["reasons"] = ["The champion changed while the two were being compared."]
                self._tag(version, SUMMARY, json.dumps(summary))
            if summary["decision"] != CHAMPION:
                self._point(CHALLENGER, version)
            else:
                if CHAMPION not in version.aliases:
                    self._crown(version, _line(champion))
                if with_alias(self._versions(), CHALLENGER):
                    client.delete_registered_model_alias(self.name, CHALLENGER)
            client.set_terminated(version.run_id)
            self._record(version, " ".join([f"Became {summary['decision']}.", *summary["reasons"]]))

    def _crown(self, version: Version, predecessors: list[int]) -> None:
        # The tag comes first: it means nothing until the alias follows.
        self._tag(version, PREDECESSORS, json.dumps(predecessors))
        self._point(CHAMPION, version)

    def _versions(self) -> list[Version]:
        return read_versions(self.store, self.name)

    def _champion(self) -> Version | None:
        return with_alias(self._versions(), CHAMPION)

    def _point(self, alias: str, version: Version) -> None:
        connect(self.store.uri).set_registered_model_alias(self.name, alias, str(version.number))

    def _record(self, version: Version, event: str) -> None:
        self._tag(version, f"{EVENT}{time.time_ns()}", event)

    def _tag(self, version: Version, key: str, value: str) -> None:
        connect(self.store.uri).set_model_version_tag(self.name, str(version.number), key, value)


def _line(champion: Version | None) -> list[int]:
    return [*champion.predecessors, champion.number] if champion else []


def _in_place_of(champion: Version | None) -> str:
    return f", in place of version {champion.number}" if champion else ""
