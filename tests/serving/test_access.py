import httpx
import pytest

from tonegate.runtime.classifier import Classifier

PREDICT = "/v1/models/toxicity/predict"
BODY = {"texts": ["hello"]}


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "localhost:9"}, 200),
        ({"Host": "[::1]:9"}, 200),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ({"Host": "rebound.example:9", "Origin": "http://rebound.example:9"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:9", "Origin": "http://localhost:10"}, 403),
    ],
)
def test_with_no_key_other_sites_pages_are_refused(client, headers, code):
    assert client.post(PREDICT, json=BODY, headers=headers).status_code == code


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        ({}, 401),
        ({"params": {"key": "wrong密"}}, 401),
        ({"headers": {"Authorization": "Bearer"}}, 401),
        ({"params": {"key": "s3cret+/="}}, 200),
        ({"headers": {"X-Goog-Api-Key": "s3cret+/="}}, 200),
        ({"headers": {"Authorization": "Bearer s3cret+/=", "Host": "team.example"}}, 200),
    ],
)
def test_a_key_is_required_once_set(keyed_url, sent, code):
    assert httpx.post(keyed_url + PREDICT, json=BODY, **sent).status_code == code


def test_only_pages_and_probes_need_no_key(keyed_url):
    with httpx.Client(base_url=keyed_url) as client:
        for path in ("/", "/page/page.js", "/docs", "/openapi.json", "/healthz", "/readyz"):
            assert client.get(path).status_code == 200
        assert client.get("/metrics").status_code == client.get("/v1/models").status_code == 401
        assert client.post("/batch", content="POST /x?key=wrong HTTP/1.1").status_code == 401


def test_a_failure_is_logged_without_the_comment(client, monkeypatch, caplog):
    def fail(self, texts):
        raise KeyError(texts[0])

    monkeypatch.setattr(Classifier, "judge", fail)
    assert client.post(PREDICT, json={"texts": ["private words"]}).status_code == 500
    assert "KeyError" in caplog.text
    assert "private words" not in caplog.text
