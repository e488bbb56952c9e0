"""An alias moves under load. Most tests use a stand-in registry, which can be made to fail."""

import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from support.bundles import keyword_bundle
from support.servers import running, wait_until

from tonegate.loading.store import connect, prepare_store
from tonegate.loading.versions import DIGEST
from tonegate.runtime import bundle
from tonegate.serving import models
from tonegate.serving.app import create_app

URI = "models:/forum@champion"


class Registry:
    def __init__(self, folder):
        self.folder = folder
        self.champion = "1"
        self.polls = 0

    def resolve_version(self, uri):
        self.polls += 1
        if self.champion is None:
            raise ConnectionError("the registry is down")
        return self.champion

    def fetch_bundle(self, uri):
        version = self.champion
        return self.folder / version, version


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """Version 2 lacks the rule that reads 1d10t as idiot, and version 3 is damaged."""
    for version in "123":
        keyword_bundle(tmp_path / version, {"toxic": ["idiot"]})
    windower = bundle.read_windower(tmp_path / "2")
    windower.settings["rules"]["rewrites"] = []
    bundle.write_windower(tmp_path / "2", windower)
    bundle.write_manifest(tmp_path / "2", bundle.read_manifest(tmp_path / "2"))
    (tmp_path / "3" / bundle.GRAPH).write_bytes(b"damaged")
    stand_in = Registry(tmp_path)
    monkeypatch.setitem(sys.modules, "tonegate.loading.fetch", stand_in)
    monkeypatch.setattr(models, "POLL_SECONDS", 0.01)
    return stand_in


@pytest.fixture
def forum(registry):
    with running(create_app([URI])) as url, httpx.Client(base_url=url, timeout=60) as client:
        yield client


def ask(forum):
    reply = forum.post("/v1/models/forum/predict", json={"texts": ["1d10t"]}).raise_for_status()
    return reply.json()["version"], bool(reply.json()["results"][0]["predicted"])


def is_stale(forum):
    return forum.get("/v1/models").json()[0]["stale"]


def test_each_reply_is_wholly_from_the_version_that_it_names(registry, forum):
    stop, seen = threading.Event(), []

    def keep_asking():
        while not stop.is_set():
            seen.append(ask(forum))

    with ThreadPoolExecutor(4) as pool:
        askers = [pool.submit(keep_asking) for _ in range(4)]
        try:
            for registry.champion in "12121":
                wait_until(lambda: seen and seen[-1][0] == registry.champion)
        finally:
            stop.set()
    assert [asker.exception() for asker in askers] == [None] * 4
    assert set(seen) == {("1", True), ("2", False)}


@pytest.mark.parametrize(("champion", "cause"), [(None, "is down"), ("3", "is damaged")])
def test_the_old_version_serves_through_a_fault(registry, forum, monkeypatch, champion, cause):
    warnings = []
    monkeypatch.setattr(models.log, "warning", lambda *message: warnings.append(message[-1]))
    registry.champion, polls = champion, registry.polls
    wait_until(lambda: registry.polls > polls + 3)
    assert ask(forum) == ("1", True)
    assert is_stale(forum)
    assert [cause in warning for warning in warnings] == [True]
    registry.champion = "2"
    wait_until(lambda: not is_stale(forum))
    assert ask(forum) == ("2", False)


def test_a_replaced_version_is_freed(registry, monkeypatch, serve):
    loaded, load = weakref.WeakSet(), models.load_classifier
    monkeypatch.setattr(models, "load_classifier", lambda uri: loaded.add(one := load(uri)) or one)
    forum = serve(URI)
    assert ask(forum) == ("1", True)
    registry.champion = "2"
    wait_until(lambda: [classifier.version for classifier in loaded] == ["2"])


def test_a_new_version_keeps_the_policy(registry, serve, tmp_path):
    (tmp_path / "policy.yaml").write_text("block_terms: [1d10t]")
    forum = serve(URI, policies=[str(tmp_path / "policy.yaml")])
    registry.champion = "2"
    wait_until(lambda: ask(forum)[0] == "2")
    assert ask(forum) == ("2", True)


def test_a_threshold_outlasts_a_version_that_lacks_its_label(registry, serve, tmp_path):
    keyword_bundle(tmp_path / "4", {"rude": ["idiot"]})
    (tmp_path / "policy.yaml").write_text("thresholds: {toxic: never}")
    forum = serve(URI, policies=[str(tmp_path / "policy.yaml")])
    for registry.champion in "41":
        wait_until(lambda: ask(forum)[0] == registry.champion)
    assert ask(forum) == ("1", False)


def test_an_alias_in_mlflow_is_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.setattr(models, "POLL_SECONDS", 0.01)
    mlflow = connect(prepare_store().uri)
    mlflow.create_registered_model("forum")
    for word in ("idiot", "moron"):
        folder = keyword_bundle(tmp_path / word / "model" / "bundle", {"toxic": [word]})
        tags = {DIGEST: bundle.read_manifest(folder).digest}
        mlflow.create_model_version("forum", folder.parent.as_uri(), tags=tags)
    mlflow.set_registered_model_alias("forum", "champion", "1")
    with running(create_app([URI])) as url, httpx.Client(base_url=url, timeout=60) as forum:
        assert ask(forum) == ("1", True)
        mlflow.set_registered_model_alias("forum", "champion", "2")
        wait_until(lambda: ask(forum) == ("2", False))
        (tmp_path / "mlflow.db").rename(tmp_path / "away.db")
        wait_until(lambda: is_stale(forum))
        assert ask(forum) == ("2", False)
