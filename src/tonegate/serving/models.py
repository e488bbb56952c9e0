"""The models being served, and how one given as a registry alias follows it."""

import logging
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tonegate.common.terminal import printable
from tonegate.loading import READY_MADE, REGISTRY_SCHEME, load_classifier
from tonegate.runtime.errors import TonegateError
from tonegate.serving import metrics
from tonegate.serving.scorer import Scorer
from tonegate.serving.wire import ApiError

POLL_SECONDS = 1.0
_RELOAD_RETRY_SECONDS = 15.0
_NAMED = re.compile(r"(\w[\w-]*)=(.+)")
_REGISTERED = re.compile(rf"{REGISTRY_SCHEME}([^/@]+)")

log = logging.getLogger(__name__)


class ServedModel:
    """`given` is a model as `tonegate.load` takes it, after an optional "NAME="."""

    def __init__(self, given: str) -> None:
        named = None if Path(given).is_dir() else _NAMED.fullmatch(given)
        self.source = named[2] if named else given
        classifier = load_classifier(self.source)
        registered = _REGISTERED.match(self.source)
        naming = named or registered
        own = self.source if classifier.folder.parent == READY_MADE else classifier.manifest.task
        self.name = naming[1] if naming else own
        self.follows_alias = registered is not None and "@" in self.source
        self.scorer = Scorer(self.name, classifier)
        self.stale = False
        self._retry_at: dict[str, float] = {}
        metrics.MODEL_VERSION.labels(self.name, classifier.version).set(1)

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
            self.scorer = Scorer(self.name, load_classifier(self.source))
            self._retry_at = {}
            metrics.MODEL_VERSION.remove(self.name, old)
            metrics.MODEL_VERSION.labels(self.name, self.scorer.classifier.version).set(1)
            log.info("Now serving %s", self.scorer.tag)
        self.stale = False


class Models:
    def __init__(self, given: Sequence[str]) -> None:
        self._by_name: dict[str, ServedModel] = {}
        for model in map(ServedModel, given):
            if model.name in self._by_name:
                raise TonegateError(
                    f"Two models are called '{model.name}'. "
                    f"Name one of them: --model other={model.source}"
                )
            self._by_name[model.name] = model

    def __iter__(self) -> Iterator[ServedModel]:
        return iter(self._by_name.values())

    def scorer(self, name: str) -> Scorer:
        if name not in self._by_name:
            served = ", ".join(self._by_name)
            raise ApiError(404, f"Unknown model '{name}'. This server has: {served}.")
        return self._by_name[name].scorer

    @contextmanager
    def following(self) -> Iterator[None]:
        stop = threading.Event()
        for model in self:
            if model.follows_alias:
                # A daemon, so that a registry that hangs cannot hold up the server's exit.
                threading.Thread(target=model.follow, args=[stop], daemon=True).start()
        try:
            yield
        finally:
            stop.set()
