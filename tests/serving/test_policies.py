import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.servers import wait_until

from tonegate.runtime.errors import TonegateError
from tonegate.serving import policies


@pytest.fixture
def policy(tmp_path, monkeypatch):
    monkeypatch.setattr(policies, "POLL_SECONDS", 0.02)
    (tmp_path / "policy.yaml").write_text("thresholds: {toxic: {block: 0.99, review: 0.4}}\n")
    return tmp_path / "policy.yaml"


def ask(client, text, model="toxicity"):
    reply = client.post(f"/v1/models/{model}/predict", json={"texts": [text]}).raise_for_status()
    [result] = reply.json()["results"]
    return result.get("action"), result.get("rule")


def test_an_edit_takes_effect_with_no_failed_request(serve, policy):
    client, stop = serve(policies=[str(policy)]), threading.Event()
    assert ask(client, "idiot") == ("review", "toxic >= 0.4")
    [card] = client.get("/v1/models").json()
    assert (card["thresholds"]["toxic"], card["review_thresholds"]) == (0.99, {"toxic": 0.4})

    def keep_asking():
        while not stop.is_set():
            ask(client, "hello")

    with ThreadPoolExecutor(2) as pool:
        askers = [pool.submit(keep_asking) for _ in range(2)]
        try:
            for term in ("glorpnik", "snarfle"):
                policy.write_text(f"block_terms: [{term}]")
                wait_until(lambda t=term: ask(client, t) == ("block", f"block_terms: {t}"))
        finally:
            stop.set()
    assert [asker.exception() for asker in askers] == [None, None]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("block_terms: [a", "line"),
        ("thresholds: {rude: 1}", "'rude'"),
        ("", "empty"),
        (None, "read"),
    ],
)
def test_a_broken_edit_leaves_the_old_policy(serve, policy, content, cause):
    client = serve(policies=[str(policy)])

    def fault():
        return client.get("/v1/models").json()[0]["policy_error"]

    policy.unlink() if content is None else policy.write_text(content)
    wait_until(fault)
    assert cause in fault()
    assert ask(client, "idiot")[0] == "review"
    policy.write_text("{}")
    wait_until(lambda: not fault())
    assert ask(client, "idiot")[0] == "block"


def test_a_policy_is_for_every_model_unless_it_is_named(
    serve, policy, toxicity_bundle, danmaku_bundle
):
    policy.write_text("thresholds: {toxic: never}\nblock_terms: [剧透]")
    everywhere = serve(toxicity_bundle, danmaku_bundle, policies=[str(policy)])
    assert ask(everywhere, "别剧透了", "danmaku")[0] == "block"
    named = serve(toxicity_bundle, danmaku_bundle, policies=[f"toxicity={policy}"])
    assert (ask(named, "idiot")[0], ask(named, "别剧透了", "danmaku")[0]) == ("allow", None)
    with pytest.raises(TonegateError, match="must name one of: toxicity"):
        serve(policies=[f"forum={policy}"])
