import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from starlette.testclient import TestClient
from support.bundles import keyword_bundle

import tonegate
from tonegate.serving import limits, schemas
from tonegate.serving.app import create_app

PREDICT = "/v1/models/toxicity/predict"
EXPLAIN = "/v1/models/toxicity/explain"


def test_scores_are_the_librarys_and_name_the_version(client, toxicity_bundle):
    texts = ["nice edit", "you idiot", "fine " * 400 + "I will kill you"]
    classifier = tonegate.load(toxicity_bundle)
    reply = schemas.Predictions(**client.post(PREDICT, json={"texts": texts}).json())
    assert (reply.model, reply.version) == ("toxicity", classifier.version)
    assert [result.predicted for result in reply.results] == [[], ["toxic"], ["toxic", "threat"]]
    served = [list(result.scores.values()) for result in reply.results]
    np.testing.assert_allclose(served, classifier.scores(texts), atol=1e-6)


def test_blanks_are_unscored_and_the_rest_stay_text(client):
    texts = ["", "  ", None, "NA", "666", "007", "None", 666]
    results = client.post(PREDICT, json={"texts": texts}).json()["results"]
    assert [result["scores"] is None for result in results] == [True] * 3 + [False] * 5
    assert client.post(PREDICT, json={"texts": []}).json()["results"] == []


def test_concurrent_requests_each_get_their_own_results(client):
    def ask(number):
        texts = ["idiot" if number >> bit & 1 else "fine" for bit in range(number.bit_length())]
        results = client.post(PREDICT, json={"texts": texts}).json()["results"]
        return sum(bool(result["predicted"]) << bit for bit, result in enumerate(results))

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(ask, range(100))) == list(range(100))


def test_explanations_point_into_the_original_text(client):
    text = "🌹 Good sources \ud83d but you IDIOT."
    reply = client.post(EXPLAIN, content=json.dumps({"texts": [text, ""]})).json()
    [span] = reply["results"][0]["spans"]
    assert text[span["start"] : span["end"]] == span["text"] == "IDIOT"
    assert reply["results"][1] == {"scores": None, "predicted": [], "spans": []}


def test_the_label_explained_is_one_that_was_decided(tmp_path):
    keywords = {"spam": ["buy"], "rude": ["idiot"]}
    folder = keyword_bundle(tmp_path, keywords, scales=[2, 1], thresholds=[0.9999, 0.5])
    client = TestClient(create_app([str(folder)]), base_url="http://localhost")
    [result] = client.post(EXPLAIN, json={"texts": ["buy it, idiot"]}).json()["results"]
    assert [(span["text"], span["label"]) for span in result["spans"]] == [("idiot", "rude")]


def test_a_language_that_the_model_lacks_is_named(client):
    texts = ["Die Kinder spielen im Garten.", "The children play in the garden."]
    results = client.post(PREDICT, json={"texts": texts}).json()["results"]
    assert [result.get("unsupported_language") for result in results] == ["de", None]


def test_metrics_show_scores_and_actions_of_traffic_alone(serve, toxicity_bundle):
    client = serve(f"counted={toxicity_bundle}")
    client.post("/v1/models/counted/predict", json={"texts": ["idiot", "hi", "hello", ""]})
    client.post("/v1/models/counted/explain", json={"texts": ["idiot"]})
    lines = client.get("/metrics").text.splitlines()
    for line in (
        'tonegate_score_bucket{label="toxic",le="0.01",model="counted"} 0.0',
        'tonegate_score_bucket{label="toxic",le="0.95",model="counted"} 2.0',
        'tonegate_score_count{label="toxic",model="counted"} 3.0',
        'tonegate_actions_total{action="allow",model="counted"} 2.0',
        'tonegate_actions_total{action="block",model="counted"} 1.0',
    ):
        assert line in lines


def test_a_review_band_gives_actions(tmp_path):
    bands = {"thresholds": [0.9, 0.99], "review_thresholds": [0.4, 0.4]}
    folder = keyword_bundle(tmp_path, {"spam": ["buy"], "rude": ["idiot"]}, **bands)
    client = TestClient(create_app([f"forum={folder}"]), base_url="http://localhost")
    reply = client.post("/v1/models/forum/predict", json={"texts": ["hi", "idiot", "buy"]}).json()
    assert [result["action"] for result in reply["results"]] == ["allow", "review", "block"]


@pytest.mark.parametrize(
    ("path", "body", "code", "cause"),
    [
        (PREDICT, "{", 400, "not valid JSON"),
        (PREDICT, b"\xff\xfe\xfd", 400, "not valid JSON"),
        (PREDICT, "[" * 100_000, 400, "not valid JSON"),
        (PREDICT, "[]", 400, "JSON object"),
        (PREDICT, {"text": "hi"}, 400, "texts: Field required"),
        (PREDICT, {"texts": "hi"}, 400, "valid list"),
        (PREDICT, {"texts": ["hi", {}]}, 400, "texts.1"),
        (PREDICT, {"texts": [""] * 1001}, 413, "limit of 1,000"),
        (PREDICT, {"texts": ["a" * 100_001]}, 413, "limit of 100,000"),
        (PREDICT, " " * (limits.JSON_BYTES + 1), 413, "8 MiB"),
        (EXPLAIN, {"texts": [""] * 65}, 413, "limit of 64"),
        (EXPLAIN, {"texts": ["hi"], "label": "rude"}, 400, "toxic, threat"),
        ("/v1/models/nope/predict", {"texts": []}, 404, "toxicity, danmaku"),
        ("/nowhere", "", 404, "Not Found"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_is_told_why(client, path, body, code, cause):
    response = client.post(path, content=json.dumps(body) if isinstance(body, dict) else body)
    assert response.status_code == response.json()["error"]["code"] == code
    assert cause in response.json()["error"]["message"]


def test_a_body_of_unannounced_size_is_limited_too(client):
    assert client.post(PREDICT, content=iter([b" " * limits.MEBIBYTE] * 9)).status_code == 413


def test_models_health_and_metrics(client):
    toxicity, danmaku = client.get("/v1/models").json()
    assert toxicity["thresholds"] == {"toxic": 0.5, "threat": 0.5}
    assert (danmaku["kind"], danmaku["thresholds"]) == ("multi_class", {})
    assert client.get("/healthz").json() == {"status": "ok"}
    assert client.get("/readyz").json()["danmaku"] == danmaku["version"]
    client.post(PREDICT, json={"texts": ["idiot"]})
    client.get("/private-words")
    metrics = client.get("/metrics").text
    assert 'tonegate_requests_total{route="/v1/models/{name}/predict",status="200"}' in metrics
    assert 'tonegate_decisions_total{label="toxic",model="toxicity"}' in metrics
    assert "private-words" not in metrics
