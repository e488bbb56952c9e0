import email
import gzip
import io
import json

import pandas as pd
import pytest
from support.danmaku import tencent_json

from tonegate.serving import limits

FILE = "/v1/models/toxicity/file"
TABLE = "id;Comment\r\n007;you idiot\r\n008;\r\n009;NA\r\n010;=1+1 好\r\n"


def read_csv(response, sep=","):
    return pd.read_csv(io.BytesIO(response.content), sep=sep, dtype=str, keep_default_na=False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_table_comes_back_scored(client, encoding):
    response = client.post(FILE, files={"file": ("评论.csv", TABLE.encode(encoding))})
    table = read_csv(response, ";")
    assert list(table["id"]) == ["007", "008", "009", "010"]
    assert list(table["predicted"]) == ["toxic", "", "", ""]
    assert [score == "" for score in table["score_toxic"]] == [False, True, False, False]
    assert response.headers["content-disposition"].endswith("%E8%AF%84%E8%AE%BA-scored.csv")
    assert response.headers["x-model-version"].startswith("toxicity/")
    counts = {"column": "Comment", "model": "toxicity", "rows": 4, "scored": 3, "flagged": 1}
    assert json.loads(response.headers["x-scoring-summary"]).items() >= counts.items()


def test_a_report_has_the_worst_comments_cut_to_their_causes(client):
    table = "text\nfine\n" + "so it goes " * 100 + "idiot\n" + "idiot\n" * 20
    response = client.post(FILE, files={"file": ("a.csv", table)}, params={"report": True})
    head = f"Content-Type: {response.headers['content-type']}\r\n\r\n".encode()
    report, file = email.message_from_bytes(head + response.content).get_payload()
    worst = json.loads(report.get_payload())["worst"]
    [span] = worst[0]["spans"]
    assert [comment["row"] for comment in worst] == list(range(3, 13))
    assert worst[0]["text"][span["start"] : span["end"]] == "idiot"
    assert len(worst[0]["text"]) < 100
    assert (
        file.get_payload(decode=True) == client.post(FILE, files={"file": ("a.csv", table)}).content
    )


def test_doubt_about_the_column_lists_the_candidates(client):
    table = "id,Post,Comment\n1,what a day it was,you idiot\n"
    error = client.post(FILE, files={"file": ("a.csv", table)}).json()["error"]
    assert error["details"][0]["text_columns"] == ["Post", "Comment"]
    assert "--" not in error["message"]


def test_a_workbook_comes_back_as_a_workbook(client):
    workbook = io.BytesIO()
    pd.DataFrame({"a": ["idiot"], "b": ["fine"]}).to_excel(workbook, index=False)
    files = {"file": ("in.xlsx", workbook.getvalue())}
    response = client.post(FILE, files=files, params={"text_column": "a"})
    assert list(pd.read_excel(io.BytesIO(response.content), engine="openpyxl")["predicted"]) == [
        "toxic"
    ]


@pytest.mark.parametrize(
    ("name", "stem"),
    [("../../up", "up"), ("C:\\me\\a", "a"), ("NUL", "_NUL"), ("x" * 300, "x" * 56)],
    ids=["climbing", "windows", "device", "long"],
)
def test_a_files_name_is_only_a_name(client, name, stem):
    response = client.post(FILE, files={"file": (f"{name}.csv", b"text\nidiot\n")})
    assert list(read_csv(response)["predicted"]) == ["toxic"]
    assert response.headers["content-disposition"].endswith(f"''{stem}-scored.csv")


@pytest.mark.parametrize("action", ["file", "timeline"])
@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.csv.gz", "a.zip", "a.pb", "a.z"])
def test_an_unreadable_file_is_told_so_without_the_servers_paths(client, action, name):
    files = {"file": (name, b"\x00\xff\x01\x02" * 9)}
    response = client.post(f"/v1/models/danmaku/{action}", files=files)
    assert response.status_code == 400
    assert "tonegate-" not in response.text


def test_a_missing_or_oversized_upload_is_refused(client, monkeypatch):
    assert "file: Field required" in client.post(FILE).json()["error"]["message"]
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    packed = gzip.compress(b"text\n" * 1000)
    for route in (FILE, "/v1/models/danmaku/timeline"):
        refusal = client.post(route, files={"file": ("a.csv.gz", packed)}).json()["error"]
        assert refusal["code"] == 400 and "limit of 1,000" in refusal["message"]
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 1000)
    assert client.post(FILE, files={"file": ("a.csv", b"a" * 1001)}).status_code == 413


def test_danmaku_come_back_as_a_timeline(client, danmaku_xml):
    files = {"file": ("1.xml", danmaku_xml.encode())}
    response = client.post("/v1/models/danmaku/timeline", files=files)
    assert response.headers["content-type"].startswith("text/html")
    assert response.headers["x-model-version"].startswith("danmaku/")
    assert "<img src=x" not in response.text
    assert client.post("/v1/models/toxicity/timeline", files=files).status_code == 400


def test_uploaded_segments_are_one_video_and_a_repeated_name_is_another(client):
    def charts(*names):
        rows = [[(n + 1, 30 * n + 5, "好", "")] for n in range(len(names))]
        files = [("file", (name, tencent_json(own))) for name, own in zip(names, rows, strict=True)]
        return client.post("/v1/models/danmaku/timeline", files=files).text.count(
            'class="comments"'
        )

    assert 0 < charts("ep-0.json") == charts("ep-0.json", "ep-1.json") < charts("a.json", "a.json")
