"""Moves @champion and @challenger, and notices when people move them in MLflow.

MLflow is the truth about where an alias points, but keeps no history. So the registered model has
a tag with the line of champions, and each move is recorded on the version that it concerns.
"""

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

_LINE = "tonegate.champions"
_UNSEATED = "Lost @champion outside Tonegate, and no version took its place."


@dataclass(frozen=True)
class Aliases:
    store: Store
    name: str

    def settle(self) -> list[Version]:
        """Records outside moves, and carries out new decisions. Safe to repeat after a crash."""
        with lock(self.store, "aliases"):
            return self._settle()

    def promote(self, wanted: str = CHALLENGER) -> str:
        with lock(self.store, "aliases"):
            versions = self._settle()
            version = find_version(self.store, self.name, wanted)
            champion = with_alias(versions, CHAMPION)
            if CHAMPION in version.aliases:
                return f"{version} is the champion already."
            verify_bundle(bundle_folder(self.store, version))
            self._crown(version, self.line(versions))
            self._record(version, f"Promoted by hand{_in_place_of(champion)}.")
            self._approve(version)
        return f"{version} is the champion{_in_place_of(champion)}."

    def rollback(self) -> str:
        with lock(self.store, "aliases"):
            versions = self._settle()
            champion, earlier = with_alias(versions, CHAMPION), self.line(versions)
            while earlier and earlier[-1] == champion:
                earlier.pop()
            if not earlier:
                before = champion or find_version(self.store, self.name, "latest")
                raise TonegateError(
                    f"No champion came before {before}. "
                    f"To choose a version, run: tonegate promote {self.name} VERSION"
                )
            previous = earlier.pop()
            verify_bundle(bundle_folder(self.store, previous))
            self._crown(previous, earlier)
            self._record(previous, f"Restored by rollback{_in_place_of(champion)}.")
            if champion:
                self._point(CHALLENGER, champion)
        return f"{previous} is the champion again{_in_place_of(champion)}."

    def line(self, versions: list[Version]) -> list[Version]:
        """The champions that still exist, oldest first. A rollback takes the last one off."""
        by_number = {version.number: version for version in versions}
        return [by_number[number] for number in self.numbers(versions) if number in by_number]

    def numbers(self, versions: list[Version]) -> list[int]:
        """The line of champions, deleted ones included."""
        tags = connect(self.store.uri).get_registered_model(self.name).tags if versions else {}
        if _LINE in tags:
            return list(json.loads(tags[_LINE]))
        # Release 0.1 kept the line on each champion alone.
        crowned = [own for own in versions if own.was_champion and own.events]
        last = max(crowned, key=lambda own: own.events[-1], default=None)
        return [*last.predecessors, last.number] if last else []

    def _settle(self) -> list[Version]:
        versions = read_versions(self.store, self.name)
        if self._notice_outside_move(versions):
            versions = read_versions(self.store, self.name)
        while new := next((own for own in versions if own.is_unsettled), None):
            self._carry_out(new, versions)
            versions = read_versions(self.store, self.name)
        return versions

    def _notice_outside_move(self, versions: list[Version]) -> bool:
        champion, line = with_alias(versions, CHAMPION), self.line(versions)
        last = line[-1] if line else None
        was_unseated = last and _UNSEATED in [text for _, text in last.events[-1:]]
        if champion is None:
            # Where the champion itself was deleted, there is no version to record that on.
            if not last or was_unseated or last.number != self.numbers(versions)[-1]:
                return False
            self._record(last, _UNSEATED)
        elif champion.is_unsettled or (champion == last and not was_unseated):
            return False
        else:
            self._crown(champion, line)
            replaced = None if was_unseated else last
            self._record(champion, f"Made champion outside Tonegate{_in_place_of(replaced)}.")
            self._approve(champion)
        return True

    def _carry_out(self, version: Version, versions: list[Version]) -> None:
        client, summary, line = connect(self.store.uri), version.summary, self.line(versions)
        is_crowned = CHAMPION in version.aliases
        last = line[-1].number if line else None
        if summary["decision"] == CHAMPION and not is_crowned and last != summary["compared_with"]:
            summary["decision"] = "challenger"
            summary["reasons"] = ["The champion changed while the two were being compared."]
            self._tag(version, SUMMARY, json.dumps(summary))
        if summary["decision"] == CHAMPION or is_crowned:
            self._crown(version, line)
            if with_alias(versions, CHALLENGER):
                client.delete_registered_model_alias(self.name, CHALLENGER)
        else:
            self._point(CHALLENGER, version)
        client.update_run(version.run_id, name=str(version))
        client.set_terminated(version.run_id)
        self._record(version, " ".join([f"Became {summary['decision']}.", *summary["reasons"]]))

    def _crown(self, version: Version, line: list[Version]) -> None:
        earlier = [own.number for own in (line[:-1] if line[-1:] == [version] else line)]
        # The line comes last. After a crash before it, the move is noticed like any other.
        self._tag(version, PREDECESSORS, json.dumps(earlier))
        self._point(CHAMPION, version)
        numbers = json.dumps([*earlier, version.number])
        connect(self.store.uri).set_registered_model_tag(self.name, _LINE, numbers)

    def _approve(self, version: Version) -> None:
        """A person chose it, so it is no longer a challenger or an experiment."""
        if CHALLENGER in version.aliases:
            connect(self.store.uri).delete_registered_model_alias(self.name, CHALLENGER)
        for tag in version.tags.keys() & {DIGEST, SETTINGS}:
            adopt(version.tags[tag])

    def _point(self, alias: str, version: Version) -> None:
        connect(self.store.uri).set_registered_model_alias(self.name, alias, str(version.number))

    def _record(self, version: Version, event: str) -> None:
        self._tag(version, f"{EVENT}{time.time_ns()}", event)

    def _tag(self, version: Version, key: str, value: str) -> None:
        connect(self.store.uri).set_model_version_tag(self.name, str(version.number), key, value)


def _in_place_of(champion: Version | None) -> str:
    return f", in place of version {champion.number}" if champion else ""
