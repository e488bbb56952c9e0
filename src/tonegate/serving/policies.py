"""The policy files that the server was given, and how it follows their edits."""

import logging
import threading
from collections.abc import Sequence
from pathlib import Path

from tonegate.common.terminal import printable
from tonegate.loading.policy_file import read_policy
from tonegate.runtime.errors import TonegateError
from tonegate.serving import metrics
from tonegate.serving.models import Models, ServedModel, swapping, under

POLL_SECONDS = 0.5

log = logging.getLogger(__name__)


class PolicyFile:
    """Puts its models under the file's policy at once."""

    def __init__(self, path: Path, models: list[ServedModel]) -> None:
        self._path = path
        self._models = models
        self._tried = self._content()
        self._adopt()

    def follow(self, stop: threading.Event) -> None:
        seen = self._tried
        while not stop.wait(POLL_SECONDS):
            earlier, seen = seen, self._content()
            # An edit counts when two looks agree, since an editor may be half way through.
            if seen != earlier or seen == self._tried:
                continue
            self._tried, fault = seen, None
            try:
                if seen == b"":
                    raise TonegateError(f"{self._path} is empty. For no rules, write {{}} in it.")
                self._adopt()
                log.info("Now using the edited %s", printable(str(self._path)))
            except Exception as error:
                fault = printable(str(error))
                log.warning("Still using the earlier policy: %s", fault)
            for model in self._models:
                model.policy_error = fault
                metrics.POLICY_STALE.labels(model.name).set(fault is not None)

    def _adopt(self) -> None:
        """Every model takes the policy, or none does."""
        policy = read_policy(self._path)
        with swapping:
            changed = {model: under(policy, model.scorer.classifier) for model in self._models}
            labels = dict.fromkeys(label for one in changed.values() for label in one.labels)
            if unknown := {*policy.block, *policy.review}.difference(labels):
                raise TonegateError(
                    f"{self._path} has a threshold for '{min(unknown)}', "
                    f"but the labels are: {', '.join(labels)}."
                )
            for model, classifier in changed.items():
                model.serve(classifier)
                model.policy = policy

    def _content(self) -> bytes | None:
        try:
            return self._path.read_bytes()
        except OSError:
            return None


def policy_files(given: Sequence[str], models: Models) -> list[PolicyFile]:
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
    others = [model for name, model in models.items() if name not in paths]
    return [PolicyFile(path, [models[name]] if name else others) for name, path in paths.items()]
