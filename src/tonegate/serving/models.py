"""The models being served, and how they follow a registry alias."""

import logging
import re
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tonegate.common.terminal import printable
from tonegate.loading import READY_MADE, REGISTRY_SCHEME, load_classifier
from tonegate.runtime.classifier import Classifier
from tonegate.runtime.errors import TonegateError
from tonegate.runtime.policy import Policy
from tonegate.serving import metrics
from tonegate.serving.scorer import Scorer
from tonegate.serving.traffic import Traffic
from tonegate.serving.wire import ApiError

POLL_SECONDS = 1.0
_RELOAD_RETRY_SECONDS = 15.0
_NAMED = re.compile(r"(\w[\w-]*)=(.+)")
_REGISTERED = re.compile(rf"{REGISTRY_SCHEME}([^/@]+)")

log = logging.getLogger(__name__)
# A new version and a new policy may arrive together, and neither may undo the other.
swapping = threading.Lock()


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
        # The whole file's, since a later version may have labels that this one lacks.
        self.policy: Policy | None = None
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
            with swapping:
                self.serve(under(self.policy, loaded) if self.policy else loaded)
            self._retry_at = {}
            metrics.MODEL_VERSION.remove(self.name, old)
            metrics.MODEL_VERSION.labels(self.name, self.scorer.classifier.version).set(1)
            log.info("Now serving %s", self.scorer.tag)
        self.stale = False


class Models(dict[str, ServedModel]):
    """By name."""

    def __init__(self, given: Sequence[str], traffic: Traffic) -> None:
        for model in (ServedModel(one, traffic) for one in given):
            if model.name in self:
                raise TonegateError(
                    f"Two models are called '{model.name}'. "
                    f"Name one of them: --model other={model.source}"
                )
            self[model.name] = model

    def scorer(self, name: str) -> Scorer:
        if name not in self:
            raise ApiError(404, f"Unknown model '{name}'. This server has: {', '.join(self)}.")
        return self[name].scorer


def under(policy: Policy, classifier: Classifier) -> Classifier:
    """A model takes the terms, and the thresholds of those labels that it has."""

    def own(levels: Mapping[str, float]) -> dict[str, float]:
        return {label: level for label, level in levels.items() if label in classifier.labels}

    return classifier.with_policy(
        replace(policy, block=own(policy.block), review=own(policy.review))
    )
