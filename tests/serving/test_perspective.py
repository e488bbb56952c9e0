"""Google's own client library, with only its URL changed."""

import json

import pytest
from googleapiclient import discovery
from googleapiclient.errors import HttpError
from support.bundles import keyword_bundle
from support.servers import running

from tonegate.serving.app import create_app

HIGH = {"value": pytest.approx(0.982, abs=1e-3), "type": "PROBABILITY"}
UNSUPPORTED = "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE"


def connect(url, key="an old Google key"):
    return discovery.build(
        "commentanalyzer",
        "v1alpha1",
        developerKey=key,
        discoveryServiceUrl=f"{url}/$discovery/rest?version=v1alpha1",
        static_discovery=False,
    )


@pytest.fixture(scope="module")
def service(url):
    with connect(url) as connected:
        yield connected


def call(service, text, **fields):
    body = {"comment": {"text": text}, "requestedAttributes": {"TOXICITY": {}}} | fields
    return service.comments().analyze(body=body)


def refusal(request):
    with pytest.raises(HttpError) as caught:
        request.execute()
    return json.loads(caught.value.content)["error"]


def test_the_usual_call(service):
    assert call(service, "you idiot 🖕", clientToken="t1", doNotStore=True).execute() == {
        "attributeScores": {
            "TOXICITY": {
                "spanScores": [{"begin": 0, "end": 12, "score": HIGH}],
                "summaryScore": HIGH,
            }
        },
        "languages": ["en"],
        "detectedLanguages": ["en"],
        "clientToken": "t1",
    }


def test_snake_case_nulls_and_a_lone_language(service):
    body = {
        "comment": {"text": "idiot", "type": None},
        "requested_attributes": {"TOXICITY_EXPERIMENTAL": {"score_threshold": None}},
        "languages": "en-GB",
        "client_token": None,
    }
    reply = service.comments().analyze(body=body).execute()
    assert reply["attributeScores"]["TOXICITY_EXPERIMENTAL"]["summaryScore"] == HIGH
    assert reply["languages"] == ["en-GB"]


def test_spans_are_sentences_in_utf16_offsets(service):
    sentences = [" Thanks 🌹🌹 for v1.2. ", "You idiot!\n\n", "Bye"]
    text = "".join(sentences)
    scores = call(service, text, spanAnnotations=True).execute()["attributeScores"]["TOXICITY"]
    units = text.encode("utf-16-le")
    spans = scores["spanScores"]
    assert [units[2 * s["begin"] : 2 * s["end"]].decode("utf-16-le") for s in spans] == sentences
    assert [span["score"]["value"] > 0.5 for span in spans] == [False, True, False]


def test_thresholds_leave_out_low_scores(service):
    asked = {name: {"scoreThreshold": 0.5} for name in ("TOXICITY", "THREAT")}
    reply = call(service, "Hi. Idiot.", requestedAttributes=asked, spanAnnotations=True).execute()
    assert list(reply["attributeScores"]) == ["TOXICITY"]
    assert [span["begin"] for span in reply["attributeScores"]["TOXICITY"]["spanScores"]] == [4]
    assert "attributeScores" not in call(service, "Hi.", requestedAttributes=asked).execute()


@pytest.mark.parametrize(
    ("text", "fields", "error_type", "message"),
    [
        (" ", {}, "COMMENT_EMPTY", "Comment must be non-empty."),
        ("\u200b", {}, "COMMENT_EMPTY", "Comment must be non-empty."),
        ("é" * 10_241, {}, "COMMENT_TOO_LONG", "Value (20482) exceeded limit (20480)."),
        ("hi", {"requestedAttributes": {}}, "NO_REQUESTED_ATTRIBUTES", "requested_attributes"),
        ("hi", {"requestedAttributes": {"INSULT": {}}}, "INVALID_REQUEST", "attribute: INSULT"),
        ("hi", {"comment": {"text": "hi", "type": "HTML"}}, "INVALID_REQUEST", "PLAIN_TEXT"),
        (
            "hi",
            {"requestedAttributes": {"THREAT": {"scoreType": "RAW"}}},
            "INVALID_REQUEST",
            "PROB",
        ),
        ("hi", {"languages": ["en", "fr"]}, UNSUPPORTED, "request languages: en,fr"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_errors_have_perspectives_shape(service, text, fields, error_type, message):
    error = refusal(call(service, text, **fields))
    assert (error["code"], error["status"]) == (400, "INVALID_ARGUMENT")
    assert error["details"][0]["errorType"] == error_type
    assert message in error["message"]


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("de", "Du bist ein Idiot und ich hasse dich"),
        ("fr", "Tu es vraiment un imbécile"),
        ("es", "No me gusta nada lo que has escrito"),
        ("ru", "Ты полный идиот и дурак"),
        ("zh", "你是个白痴"),
    ],
)
def test_a_detected_language_that_the_model_lacks_is_refused(service, language, text):
    [detail] = refusal(call(service, text))["details"]
    expected = {"attribute": "TOXICITY", "detectedLanguages": [language]}
    assert detail["languageNotSupportedByAttributeError"] == expected


@pytest.mark.parametrize(
    "text",
    [
        "ok",
        "666",
        "🖕🖕",
        "wtf lmao kys",
        "ha " * 50,
        "u r a m o r o n",
        "уоu аrе аn іdіоt",
        "a café",
    ],
    ids=lambda text: ascii(text)[:24],
)
def test_short_or_disguised_english_is_scored(service, text):
    assert "TOXICITY" in call(service, text).execute()["attributeScores"]


def test_unsupported_attributes_can_be_dropped(service):
    fields = {
        "requestedAttributes": {"TOXICITY": {}, "SPAM": {}},
        "dropUnsupportedAttributes": True,
    }
    assert list(call(service, "hi", **fields).execute()["attributeScores"]) == ["TOXICITY"]
    assert "attributeScores" not in call(service, "hi", languages=["fr"], **fields).execute()


def test_a_batch_answers_each_call_and_takes_the_key_from_inside(keyed_url):
    replies = {}
    texts = ["idiot", "", "naïve 🌹\r\n\r\n--"] * 7
    with connect(keyed_url, "s3cret+/=") as service:
        batch = service.new_batch_http_request(
            lambda name, reply, error: replies.update({name: reply or error.status_code})
        )
        for index, text in enumerate(texts):
            batch.add(call(service, text, clientToken=text), request_id=f"{index} 好" + "x" * 80)
        batch.execute()
    answers = [reply if reply == 400 else reply["clientToken"] for reply in replies.values()]
    assert answers == [text or 400 for text in texts]


@pytest.mark.parametrize("rest", ["", "; boundary*0=a; boundary*=b", "; boundary*=idna''b"])
def test_a_garbled_batch_is_refused(client, rest):
    headers = {"Content-Type": f"multipart/mixed{rest}"}
    assert client.post("/batch", content="--b\r\n", headers=headers).status_code == 400


def test_a_wrong_key_is_refused(keyed_url):
    with connect(keyed_url, "wrong") as service:
        assert refusal(call(service, "hi"))["status"] == "UNAUTHENTICATED"


def test_suggestions_are_acknowledged(service):
    request = service.comments().suggestscore(body={"comment": {"text": "a"}, "clientToken": "t"})
    assert request.execute() == {"clientToken": "t"}


def test_a_users_own_models_answer_by_language(tmp_path, toxicity_bundle):
    forum = keyword_bundle(tmp_path / "en", {"removed": ["spam"]}, task="forum")
    cold = keyword_bundle(tmp_path / "zh", {"rude": ["痴"]}, task="cold", language="zh")
    settings = ["TOXICITY=forum:removed", "TOXICITY=cold:rude"]
    app = create_app([str(toxicity_bundle), str(forum), str(cold)], settings)
    with running(app) as url, connect(url) as service:
        for text, language in [("this is spam", "en"), ("你是个白痴", "zh")]:
            reply = call(service, text).execute()
            assert reply["attributeScores"]["TOXICITY"]["summaryScore"] == HIGH
            assert reply["languages"] == [language]


def test_a_header_names_the_version(client):
    body = {"comment": {"text": "hi"}, "requestedAttributes": {"TOXICITY": {}}}
    header = client.post("/v1alpha1/comments:analyze", json=body).headers["x-model-version"]
    assert header == f"toxicity/{client.get('/readyz').json()['toxicity']}"
