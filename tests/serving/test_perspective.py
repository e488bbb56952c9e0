"""Google's own client library, with only its URL changed."""

import json

import pytest
from googleapiclient import discovery
from googleapiclient.errors import HttpError
from support.bundles import keyword_bundle

HIGH = {"value": pytest.approx(0.992, abs=1e-3), "type": "PROBABILITY"}
ANALYZE = "/v1alpha1/comments:analyze"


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
    assert call(service, "you are an idiot 🖕", clientToken="t1", doNotStore=True).execute() == {
        "attributeScores": {
            "TOXICITY": {
                "spanScores": [{"begin": 0, "end": 19, "score": HIGH}],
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
        ("", {}, "COMMENT_EMPTY", "Comment must be non-empty."),
        ("é" * 100_001, {}, "COMMENT_TOO_LONG", "Value (100001) exceeded limit (100000)."),
        ("hi", {"requestedAttributes": {}}, "NO_REQUESTED_ATTRIBUTES", "requested_attributes"),
        ("hi", {"requestedAttributes": {"INSOLT": {}}}, "INVALID_REQUEST", "attribute: INSOLT"),
        (
            "hi",
            {"requestedAttributes": {"THREAT": {"scoreType": "RAW"}}},
            "INVALID_REQUEST",
            "PROB",
        ),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_errors_have_perspectives_shape(service, text, fields, error_type, message):
    error = refusal(call(service, text, **fields))
    assert (error["code"], error["status"]) == (400, "INVALID_ARGUMENT")
    assert error["details"][0]["errorType"] == error_type
    assert message in error["message"]


def summaries(reply):
    return {name: own["summaryScore"]["value"] for name, own in reply["attributeScores"].items()}


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("you idiot, иди нахуй", {}),
        ("you idiot, иди нахуй", {"dropUnsupportedAttributes": True}),
        ("idiot", {"languages": ["fr"]}),
        ("fine " * 5000 + "idiot", {}),
        ("", {"comment": {"text": "<p>idiot</p>", "type": "HTML"}}),
    ],
    ids=range(5),
)
def test_abuse_is_scored_where_a_refusal_would_let_it_through(service, text, fields):
    assert summaries(call(service, text, **fields).execute())["TOXICITY"] > 0.9


@pytest.mark.parametrize("text", [" ", "\n\t", "\u200b"])
def test_white_space_scores_zero(service, text):
    assert summaries(call(service, text, spanAnnotations=True).execute()) == {"TOXICITY": 0}


@pytest.mark.parametrize(
    ("text", "detected", "lacking"),
    [
        ("No me gusta nada lo que has escrito", "es", "es"),
        ("Thank you for the careful edit", "en", None),
        ("666", "und", None),
    ],
)
def test_only_a_detected_language_is_claimed(client, text, detected, lacking):
    body = {"comment": {"text": text}, "requestedAttributes": {"TOXICITY": {}}}
    response = client.post(ANALYZE, json=body)
    assert response.json()["detectedLanguages"] == response.json()["languages"] == [detected]
    assert response.headers.get("x-unsupported-language") == lacking


def test_attributes_that_no_model_has_are_left_out(service):
    asked = {name: {} for name in ("TOXICITY@6", "FLIRTATION", "INSULT", "NUANCE_EXPERIMENTAL")}
    reply = call(service, "hi", requestedAttributes=asked).execute()
    assert list(summaries(reply)) == ["TOXICITY@6"]


def test_the_bare_keys_of_the_quick_start(client):
    body = '{comment: {text: "idiot: 好"}, languages: ["en"], requestedAttributes: {TOXICITY:{}} }'
    assert summaries(client.post(ANALYZE, content=body).json())["TOXICITY"] > 0.9
    for broken in ("{comment: ", b"\xff\xfe\xfd", "{a:" * 100_000):
        assert client.post(ANALYZE, content=broken).status_code == 400


def test_each_labels_threshold_becomes_perspectives(serve, tmp_path):
    labels = {"toxic": ["idiot"], "severe_toxic": ["idiot"], "sexual_explicit": [], "threat": []}
    biases = [0, -5, 0, 9]
    bundle = keyword_bundle(
        tmp_path / "b", labels, biases=biases, thresholds=[0.99, 0.1, 0.5, 1.01]
    )
    (tmp_path / "policy.yaml").write_text("block_terms: [glorpnik]")
    client = serve(bundle, policies=[str(tmp_path / "policy.yaml")])
    names = ["TOXICITY", "SEVERE_TOXICITY", "SEXUALLY_EXPLICIT", "THREAT"]

    def values(text):
        body = {"comment": {"text": text}, "requestedAttributes": {name: {} for name in names}}
        return list(summaries(client.post(ANALYZE, json=body).json()).values())

    assert values("idiot") == pytest.approx([0.5627, 0.8854, 0.7, 0.6999], abs=1e-4)
    assert values("hello")[1] < 0.01
    assert values("glorpnik")[:2] == [1, 1]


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


def test_suggestions_are_stored(serve):
    client = serve()

    def suggest(text, scores, **fields):
        scores = {name: {"summaryScore": {"value": value}} for name, value in scores.items()}
        body = {"comment": {"text": text}, "attributeScores": scores, "clientToken": "t", **fields}
        return service.comments().suggestscore(body=body)

    with connect(str(client.base_url)) as service:
        assert suggest("one", {"TOXICITY": 1, "SPAM": 1}).execute() == {"clientToken": "t"}
        suggest("one", {"THREAT": 0}).execute()
        suggest("two", {"APPROVED": 1}).execute()
        suggest("private", {"TOXICITY": 1}, doNotStore=True).execute()
        assert "nothing is stored" in refusal(suggest("three", {"SPAM": 1}))["message"]
    assert [(one["text"], one["labels"]) for one in client.get("/v1/feedback").json()] == [
        ("one", {"toxic": True, "threat": False}),
        ("two", {"toxic": False}),
    ]


def test_a_users_own_models_answer_by_language(tmp_path, toxicity_bundle, serve):
    forum = keyword_bundle(tmp_path / "en", {"removed": ["spam"]}, task="forum")
    cold = keyword_bundle(tmp_path / "zh", {"rude": ["痴"]}, task="cold", language="zh")
    settings = ["TOXICITY=cold:rude", "TOXICITY=forum:removed"]
    with connect(str(serve(toxicity_bundle, forum, cold, attributes=settings).base_url)) as service:
        for text in ("spam", "this is spam", "你是个白痴"):
            assert (
                call(service, text).execute()["attributeScores"]["TOXICITY"]["summaryScore"] == HIGH
            )


def test_a_header_names_the_version(client):
    body = {"comment": {"text": "hi"}, "requestedAttributes": {"TOXICITY": {}}}
    header = client.post("/v1alpha1/comments:analyze", json=body).headers["x-model-version"]
    assert header == f"toxicity/{client.get('/readyz').json()['toxicity']}"
