import html
import json
from pathlib import Path

import httpx
import pandas as pd
import pytest
from support.training import run_task, toy_rows, toy_task
from support.workspaces import free_ports
from typer.testing import CliRunner

from tonegate.cli import app
from tonegate.common.workspace import STAGES, TaskPaths
from tonegate.feedback.store import Decision, FeedbackStore
from tonegate.loading.store import connect
from tonegate.loading.versions import DIGEST
from tonegate.pipeline.feedback.traces import UnwantedComment
from tonegate.pipeline.operations.dvc_command import run_dvc
from tonegate.pipeline.operations.servers import prefect_api, start_mlflow
from tonegate.pipeline.operations.summary import _table
from tonegate.pipeline.prepare.rows import read_ledger
from tonegate.pipeline.settings.task import load_params
from tonegate.tables.spreadsheet import write_table

# A test row that is harmless but labelled toxic, so the report quotes it, cut short.
SECRET = '=Zoë "Zorblatt" lives <here> & there,\nsays 好友 | ' + "thanks good edit " * 30 + "bye"
MARK = "Zorblatt"


def forget(text):
    return CliRunner().invoke(app, ["forget", text], catch_exceptions=False).output


def files_with_the_mark():
    def content(path):
        raw = path.read_bytes()
        return pd.read_parquet(path).to_json().encode() if raw.startswith(b"PAR1") else raw

    return {p.as_posix() for p in Path().rglob("*") if p.is_file() and MARK.encode() in content(p)}


def test_a_comment_is_gone_from_all_but_the_users_own_files(encoder):
    variants = [SECRET.upper().replace(MARK.upper(), MARK), f" {SECRET}"]
    rows = pd.DataFrame({"text": [SECRET, *variants], "toxic": 1, "threat": 0})
    pd.concat([toy_rows(), rows]).to_csv("toy.csv", index=False)
    write_table(Path("export.xlsx"), rows)
    task = toy_task(encoder, evaluate={"resamples": 20})
    run_task(task, stages=[])
    for name, text in (("1", SECRET), ("2", "another comment")):
        decision = Decision(model="toy", id=name, task="toy", text=text, labels={"toxic": True})
        FeedbackStore().decide(decision)
    crawl = Path("data/crawls/site/video/run.jsonl")
    crawl.parent.mkdir(parents=True)
    comments = [["1", 0.5, SECRET, "a"], ["2", 0.6, "stays", "b"]]
    crawl.write_text(json.dumps({"segment": 0, "comments": comments}) + "\n")
    run_task(task, stages=[stage for stage in STAGES if stage != "measure"])
    run_dvc("init", "--no-scm")
    run_dvc("add", "data/work/toy/split", "data/work/toy/features", "reports/toy")
    before = files_with_the_mark()
    for place in (".dvc/cache", "data/work", "data/labels", "data/feedback", "mlruns", "reports"):
        assert any(path.startswith(place) for path in before), place

    printed = forget(SECRET)

    assert files_with_the_mark() == {"toy.csv"}
    assert "still hold it:\n  export.xlsx\n  toy.csv\nNot reached" in printed
    assert json.loads(crawl.read_text())["comments"] == comments[1:]
    run_task(task, stages=["ingest"])
    assert files_with_the_mark() == {"toy.csv"}
    sources = read_ledger(TaskPaths("toy").ingested)["sources"]
    assert (sources["toy"]["dropped"], sources["corrections"]["read"]) == ({"forgotten": 3}, 1)


def test_without_a_workspace_the_table_is_cleaned(monkeypatch):
    monkeypatch.setenv("TONEGATE_FEEDBACK", "own.sqlite")
    FeedbackStore().capture("toy", "toy", "random", [SECRET, "stays"], most=9, days=1)
    assert "Erased 1 rows" in forget(SECRET)
    assert files_with_the_mark() == set()
    assert [comment.text for comment in FeedbackStore().to_review("toy", 9)[0]] == ["stays"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("<td>Rows</td><td>many rows</td>", "<td>[forgotten]</td><td>many rows</td>"),
        (
            '{"rows": 3, "text": "\\u0052ows"}',
            '{"rows": 3, "text": "\\u0052ows"}'.replace("\\u0052ows", "[forgotten]"),
        ),
        ('"rows",1\n"arrows",2\n', '"[forgotten]",1\n"arrows",2\n'),
        ("| 0.9 | rows | rows\\! |", "| 0.9 | [forgotten] | rows\\! |"),
    ],
    ids=["html", "json", "csv", "markdown"],
)
def test_a_short_comment_is_blanked_only_where_it_stands_alone(content, expected):
    assert UnwantedComment("rows").blanked(content) == expected


def test_prefects_summaries_are_blanked(encoder):
    run_task(toy_task(encoder), stages=[])
    summary = {
        "key": "summary",
        "type": "markdown",
        "data": _table(["text"], [[SECRET], ["stays"]]),
    }
    with prefect_api(load_params()) as url, httpx.Client(base_url=url, trust_env=False) as prefect:
        for _ in range(2):
            prefect.post("artifacts/", json=summary).raise_for_status()
    assert files_with_the_mark()
    assert forget(SECRET).count("Prefect's summary") == 2
    assert files_with_the_mark() == set()
    assert b"| [forgotten] |\\n| stays |" in Path(".tonegate/prefect/prefect.db").read_bytes()


def test_reports_on_an_mlflow_server_are_blanked(encoder, tmp_path, monkeypatch):
    run_task(toy_task(encoder), stages=[], mlflow={"port": free_ports(1)[0]})
    with start_mlflow(load_params(), "127.0.0.1", {}) as server:
        client = connect(server.url)
        experiment = client.create_experiment("toy", (tmp_path / "bucket").as_uri())
        run = client.create_run(experiment, tags={DIGEST: "1"}).info.run_id
        for name in ("report/report.html", "model/bundle/tokenizer.json"):
            client.log_text(run, f"<td>{html.escape(SECRET)}</td>", name)
        client.delete_run(run)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server.url)
        assert f"report/report.html of MLflow's run {run}" in forget(SECRET)
    holding = [p.name for p in (tmp_path / "bucket").rglob("*.*") if MARK in p.read_text("utf-8")]
    assert holding == ["tokenizer.json"]
