"""The models being served, and how they follow a registry alias and a policy file."""

import logging
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from tonegate.common.terminal import printable
from tonegate.loading import READY_MADE, REGISTRY_SCHEME, load_classifier
from tonegate.runtime.classifier import Classifier
from tonegate.runtime.errors import TonegateError
from tonegate.serving import metrics
from tonegate.serving.policies import PolicyFile, policy_files, under
from tonegate.serving.scorer import Scorer
from tonegate.serving.traffic import Traffic
from tonegate.serving.wire import ApiError

POLL_SECONDS = 1.0
POLICY_POLL_SECONDS = 0.5
_RELOAD_RETRY_SECONDS = 15.0
_NAMED = re.compile(r"(\w[\w-]*)=(.+)")
_REGISTERED = re.compile(rf"{REGISTRY_SCHEME}([^/@]+)")

log = logging.getLogger(__name__)
# A new version and a new policy may arrive together, and neither may undo the other.
_swapping = threading.Lock()


class ServedModel:
    """`given` is a model as `tonegate.load` takes it, after an optional "NAME="."""

    def __init__(self, given: str, traffic: Traffic) -> None:
        named = None if Path(given).is_dir() else _NAMED.fullmatch(given)
        self.source = named[2] if named else given
        classifier = load_classifier(self.source)
        registered = _REGISTERED.match(self.source)
        naming = named or registered
        own = self.source if classifier.folder.parent == READY_MADE else classifier.manifest.task
        self.name = naming[1] if naming else own
        self.follows_alias = registered is not None and "@" in self.source
        self.scorer = Scorer(self.name, classifier, traffic)
        self.stale = False
        self.policy_error: str | None = None
        self._traffic = traffic
        self._retry_at: dict[str, float] = {}
        metrics.MODEL_VERSION.labels(self.name, classifier.version).set(1)

    def serve(self, classifier: Classifier) -> None:
        self.scorer = Scorer(self.name, classifier, self._traffic)

    def follow(self, stop: threading.Event) -> None:
        while not stop.wait(POLL_SECONDS):
            try:
                self._refresh()
            # Whatever the registry or the new bundle does, the old version goes on serving.
            except Exception as error:
                if not self.stale:
                    log.warning("Still serving %s: %s", self.scorer.tag, printable(str(error)))
                self.stale = True
            metrics.MODEL_STALE.labels(self.name).set(self.stale)

    def _refresh(self) -> None:
        from tonegate.loading.fetch import resolve_version

        old, wanted = self.scorer.classifier.version, resolve_version(self.source)
        if wanted != old:
            if time.monotonic() < self._retry_at.get(wanted, 0):
                return
            self._retry_at = {wanted: time.monotonic() + _RELOAD_RETRY_SECONDS}
            loaded = load_classifier(self.source)
            with _swapping:
                policy = self.scorer.classifier.policy
                self.serve(loaded if policy is None else under(policy, loaded))
            self._retry_at = {}
            metrics.MODEL_VERSION.remove(self.name, old)
            metrics.MODEL_VERSION.labels(self.name, self.scorer.classifier.version).set(1)
            log.info("Now serving %s", self.scorer.tag)
        self.stale = False


class Models:
    def __init__(self, given: Sequence[str], policies: Sequence[str], traffic: Traffic) -> None:
        self._by_name: dict[str, ServedModel] = {}
        for model in (ServedModel(one, traffic) for one in given):
            if model.name in self._by_name:
                raise TonegateError(
                    f"Two models are called '{model.name}'. "
                    f"Name one of them: --model other={model.source}"
                )
            self._by_name[model.name] = model
        self._policies = policy_files(policies, list(self._by_name))
        for file in self._policies:
            self._adopt(file)

    def __iter__(self) -> Iterator[ServedModel]:
        return iter(self._by_name.values())

    def scorer(self, name: str) -> Scorer:
        if name not in self._by_name:
            served = ", ".join(self._by_name)
            raise ApiError(404, f"Unknown model '{name}'. This server has: {served}.")
        return self._by_name[name].scorer

    def followers(self) -> list[Callable[[threading.Event], None]]:
        """Each runs until the event is set."""
        aliases = [model.follow for model in self if model.follows_alias]
        return [*aliases, *(partial(self._follow_policy, file) for file in self._policies)]

    def _follow_policy(self, file: PolicyFile, stop: threading.Event) -> None:
        while not stop.wait(POLICY_POLL_SECONDS):
            if not file.has_changed():
                continue
            fault = None
            try:
                if file.was_emptied:
                    raise TonegateError(f"{file.path} is empty. For no rules, write {{}} in it.")
                self._adopt(file)
                log.info("Now using the edited %s", printable(str(file.path)))
            except Exception as error:
                fault = printable(str(error))
                log.warning("Still using the earlier policy: %s", fault)
            for name in file.models:
                self._by_name[name].policy_error = fault
                metrics.POLICY_STALE.labels(name).set(fault is not None)

    def _adopt(self, file: PolicyFile) -> None:
        with _swapping:
            changed = file.apply({model.name: model.scorer.classifier for model in self})
            for name, classifier in changed.items():
                self._by_name[name].serve(classifier)
