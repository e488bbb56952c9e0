"""The policy files that the server was given, and which model takes what from them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tonegate.loading.policy_file import read_policy
from tonegate.runtime.classifier import Classifier
from tonegate.runtime.errors import TonegateError
from tonegate.runtime.policy import Policy


class PolicyFile:
    def __init__(self, path: Path, models: list[str]) -> None:
        self.path = path
        self.models = models
        self._read = self._seen = self._content()

    def has_changed(self) -> bool:
        """True once for each edit, when two looks agree: an editor may be half way through."""
        earlier, self._seen = self._seen, self._content()
        if self._seen != earlier or self._seen == self._read:
            return False
        self._read = self._seen
        return True

    def apply(self, classifiers: Mapping[str, Classifier]) -> dict[str, Classifier]:
        """Each model takes the terms, and the thresholds of those labels that it has."""
        policy, own = read_policy(self.path), {name: classifiers[name] for name in self.models}
        labels = dict.fromkeys(label for one in own.values() for label in one.labels)
        if unknown := {*policy.block, *policy.review}.difference(labels):
            raise TonegateError(
                f"{self.path} has a threshold for '{min(unknown)}', "
                f"but the labels are: {', '.join(labels)}."
            )
        return {name: under(policy, classifier) for name, classifier in own.items()}

    def _content(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except OSError:
            return None

    @property
    def was_emptied(self) -> bool:
        return self._read == b""


def under(policy: Policy, classifier: Classifier) -> Classifier:
    def own(levels: Mapping[str, float]) -> dict[str, float]:
        return {label: level for label, level in levels.items() if label in classifier.labels}

    return classifier.with_policy(
        replace(policy, block=own(policy.block), review=own(policy.review))
    )


def policy_files(given: Sequence[str], models: Sequence[str]) -> list[PolicyFile]:
    """From "NAME=FILE" for one model, and "FILE" for all the others."""
    paths: dict[str | None, Path] = {}
    for setting in given:
        name, equals, path = setting.partition("=")
        is_named = equals and not Path(setting).is_file()
        if is_named and name not in models:
            raise TonegateError(f"--policy '{setting}' must name one of: {', '.join(models)}.")
        if (owner := name if is_named else None) in paths:
            raise TonegateError("A model takes one policy. Name each: --policy MODEL=FILE")
        paths[owner] = Path(path if is_named else setting)
    others = [name for name in models if name not in paths]
    return [PolicyFile(path, [name] if name else others) for name, path in paths.items()]
