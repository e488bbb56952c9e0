import json

import pytest
from support.bundles import keyword_bundle

from tonegate.serving.options import Capture

PREDICT = "/v1/models/toxicity/predict"
FEEDBACK = "/v1/models/toxicity/feedback"


@pytest.fixture
def unsure(tmp_path):
    """Scores "maybe" 0.6, and other texts near 0."""
    return keyword_bundle(
        tmp_path / "unsure", {"toxic": ["maybe"], "threat": ["kill"]}, biases=[-3.6, 0]
    )


def waiting(client):
    comments = client.get("/v1/models/toxicity/review?limit=999").json()["comments"]
    return {comment["text"]: comment["reason"] for comment in comments}


def stored(client):
    return {one["id"]: one["labels"] for one in client.get("/v1/feedback").json()}


def test_decisions_are_kept_by_the_callers_id(serve, tmp_path):
    client = serve()
    for body in (
        {"id": "a/1", "text": "first", "action": "allow"},
        {"id": 2, "text": "second", "action": "block"},
        {"id": "3", "text": "third \ud83d", "labels": {"threat": 1}},
        {"id": "a/1", "text": "private words", "labels": ["threat"]},
    ):
        client.post(FEEDBACK, content=json.dumps(body)).raise_for_status()
    assert stored(serve()) == {
        "2": {"toxic": True},
        "3": {"threat": True},
        "a/1": {"toxic": False, "threat": True},
    }
    assert client.delete(f"{FEEDBACK}/a%2F1").status_code == 204
    assert stored(client)["a/1"] is None
    assert b"private words" not in (tmp_path / "feedback.sqlite").read_bytes()
    assert client.delete(f"{FEEDBACK}/absent").status_code == 404


@pytest.mark.parametrize(
    ("model", "body", "cause"),
    [
        ("toxicity", {"text": "hi"}, "either"),
        ("toxicity", {"text": "hi", "labels": {}}, "either"),
        ("toxicity", {"text": "hi", "labels": ["rude"]}, "toxic, threat"),
        ("toxicity", {"text": " ", "action": "allow"}, "blank"),
        ("toxicity", {"text": "hi", "labels": {"toxic": 0.3}}, "labels"),
        ("danmaku", {"text": "hi", "action": "block"}, "one class"),
        ("danmaku", {"text": "hi", "labels": ["positive", "neutral"]}, "one class"),
    ],
)
def test_an_unclear_decision_is_refused(client, model, body, cause):
    response = client.post(f"/v1/models/{model}/feedback", json=body)
    assert (response.status_code, cause in response.text) == (400, True)


def test_a_decision_that_cannot_be_stored_is_not_acknowledged(serve, tmp_path):
    (tmp_path / "feedback.sqlite").write_text("not a database, " * 100)
    assert serve().post(FEEDBACK, json={"text": "hi", "action": "allow"}).status_code == 503


def test_nothing_is_stored_by_default(serve, unsure, tmp_path):
    client = serve(unsure)
    client.post(PREDICT, json={"texts": ["maybe"] * 500})
    assert waiting(client) == {}
    assert not (tmp_path / "feedback.sqlite").exists()


def test_capture_keeps_the_uncertain_unless_told_not_to(serve, unsure):
    client = serve(unsure, capture=Capture(random_share=0))
    asked = {"requestedAttributes": {"TOXICITY": {}}, "spanAnnotations": True}
    for path, body in (
        (PREDICT, {"texts": ["maybe so", "maybe so", "fine", "kill", ""]}),
        (PREDICT, {"texts": ["maybe secret"], "doNotStore": True}),
        ("/v1/models/toxicity/explain", {"texts": ["maybe half typed"]}),
        ("/v1/moderations", {"input": "maybe openai"}),
        ("/v1/moderations", {"input": "maybe secret", "doNotStore": True}),
        ("/v1alpha1/comments:analyze", {"comment": {"text": "Hi. Maybe."}, **asked}),
        (
            "/v1alpha1/comments:analyze",
            {"comment": {"text": "maybe x"}, "do_not_store": 1, **asked},
        ),
    ):
        client.post(path, json=body).raise_for_status()
    assert waiting(client) == dict.fromkeys(["maybe so", "maybe openai", "Hi. Maybe."], "uncertain")


def test_a_random_capture_stays_random_through_decision_and_undo(serve, unsure):
    client = serve(unsure, capture=Capture(random_share=1))
    client.post(PREDICT, json={"texts": ["maybe so"]})
    [comment] = client.get("/v1/models/toxicity/review").json()["comments"]
    body = {"id": comment["id"], "text": comment["text"], "action": "allow"}
    assert client.post(FEEDBACK, json=body).json()["reason"] == "random"
    client.post(PREDICT, json={"texts": ["maybe so"]})
    assert waiting(client) == {}
    client.delete(f"{FEEDBACK}/{comment['id']}")
    assert waiting(client) == {"maybe so": "random"}


def test_capture_is_bounded_but_decisions_are_not(serve, unsure, tmp_path):
    client = serve(unsure, capture=Capture(random_share=1, rows=6))
    client.post(FEEDBACK, json={"id": "kept", "text": "old", "action": "allow"})
    client.post(PREDICT, json={"texts": [f"fine {n}" for n in range(10)]})
    assert list(waiting(client)) == ["fine 7", "fine 8", "fine 9"]
    brief = serve(f"brief={unsure}", capture=Capture(random_share=1, days=0))
    brief.post("/v1/models/brief/predict", json={"texts": ["fleeting words"]})
    assert brief.get("/v1/models/brief/review").json()["waiting"] == 0
    assert b"fleeting words" not in (tmp_path / "feedback.sqlite").read_bytes()
    assert list(stored(client)) == ["kept"]
