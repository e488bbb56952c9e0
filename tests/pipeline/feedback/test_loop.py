"""The whole loop: capture, review, retrain, gate, hot swap."""

import random
import shutil
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect
from support.servers import chromium, running, wait_until
from support.training import FILLER, run_task, toy_task

from tonegate.common.workspace import STAGES
from tonegate.serving import traffic
from tonegate.serving.app import create_app
from tonegate.serving.options import Capture, ServerOptions

MODEL = "/v1/models/toy"
INSULT = "moron"
chance = random.Random(1)
TRAFFIC = [" ".join([*chance.sample(FILLER, 6), word]) for word in [INSULT, INSULT, "edit"] * 16]


@pytest.fixture
def retrain(encoder):
    # The first model knows the insult only as a harmless word.
    lines = [f"{word} {INSULT} {word} page,0,0" for word in FILLER[:6]]
    Path("old.csv").write_text("\n".join(["text,toxic,threat", *lines]))
    task = toy_task(encoder, train={"epochs": 16}, evaluate={"resamples": 20})
    task["sources"]["old"] = {"path": "./old.csv", "role": "train"}
    return lambda: run_task(task, stages=[stage for stage in STAGES if stage != "measure"])


@pytest.fixture
def server(retrain, monkeypatch):
    retrain()
    # A review band over every score makes each comment uncertain.
    Path("policy.yaml").write_text("thresholds: {toxic: {block: never, review: 0}}")
    options = ServerOptions(policies=["policy.yaml"], capture=Capture(random_share=0.2))
    monkeypatch.setattr(traffic, "default_rng", lambda: np.random.default_rng(0))
    with (
        running(create_app(["models:/toy@champion"], options)) as url,
        httpx.Client(base_url=url, timeout=60, trust_env=False) as client,
    ):
        yield client


@contextmanager
def learning(server, retrain):
    """The block reviews the captured traffic. A new champion must then know the insult."""

    def ask(*texts, **fields):
        reply = server.post(f"{MODEL}/predict", json={"texts": texts, **fields}).json()
        return reply["version"], [result["scores"]["toxic"] > 0.5 for result in reply["results"]]

    probes = [f"you are the good source {word}" for word in (INSULT, "edit")]
    assert ask(*TRAFFIC)[0] == "1"
    assert ask(*probes, doNotStore=True)[1] == [False, False]
    yield
    decisions = server.get("/v1/feedback").json()
    assert {one["text"]: one["labels"]["toxic"] for one in decisions} == {
        text: INSULT in text for text in TRAFFIC
    }
    retrain()
    wait_until(lambda: ask("hi", doNotStore=True)[0] == "2")
    assert ask(*probes) == ("2", [True, False])


def test_by_http(server, retrain):
    with learning(server, retrain):
        while comments := server.get(f"{MODEL}/review").json()["comments"]:
            for comment in comments:
                action = "block" if INSULT in comment["text"] else "allow"
                body = {"id": comment["id"], "text": comment["text"], "action": action}
                server.post(f"{MODEL}/feedback", json=body).raise_for_status()


@pytest.mark.skipif(not shutil.which("chromium"), reason="no chromium on PATH")
def test_in_a_browser(server, retrain):
    with learning(server, retrain), chromium() as browser:
        page = browser.new_page()
        page.goto(str(server.base_url))
        page.click("#review-tab")

        def comment_when(waiting):
            expect(page.locator("#review-status")).to_contain_text(waiting, timeout=60_000)
            return page.inner_text("#review-text")

        first = comment_when(f"{len(TRAFFIC)} waiting")
        page.keyboard.type("2b")
        comment_when(f"{len(TRAFFIC) - 1} waiting")
        assert server.get("/v1/feedback").json()[0]["labels"] == {"toxic": True, "threat": True}
        page.keyboard.press("u")
        assert comment_when(f"{len(TRAFFIC)} waiting") == first
        for waiting in range(len(TRAFFIC), 0, -1):
            page.keyboard.press("b" if INSULT in comment_when(f"{waiting} waiting") else "a")
        comment_when("Nothing to review")
