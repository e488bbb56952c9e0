from pathlib import Path

import httpx
import pytest
from support.servers import running
from support.training import run_task, toy_task
from typer.testing import CliRunner

from tonegate.cli import app
from tonegate.common.workspace import TaskPaths
from tonegate.feedback.store import IN_WORKSPACE, Decision, FeedbackStore, text_id
from tonegate.pipeline.prepare.rows import read_rows
from tonegate.serving.app import create_app
from tonegate.serving.options import ServerOptions


@pytest.fixture
def ingest(encoder):
    def feedback_rows():
        run_task(toy_task(encoder), stages=["ingest"])
        rows = read_rows(TaskPaths("toy").ingested).query("source != 'toy'").fillna(-1)
        return {r.text: (r.source, r.label_toxic, r.label_threat) for r in rows.itertuples()}

    assert feedback_rows() == {}
    return feedback_rows


def decide(text, model="toy-sample", task="toy", random=False, **labels):
    if random:
        FeedbackStore().capture(model, task, "random", [text], most=9, days=1)
    decision = Decision(model=model, id=text_id(text), task=task, text=text, labels=labels)
    FeedbackStore().decide(decision)


def test_decisions_teach_and_random_ones_judge(ingest):
    decide("=007\u2028x", toxic=True)
    decide("by its served name", model="toy", task="toxicity", toxic=False, insult=False)
    decide("for another task", model="other", task="other", toxic=True)
    decide("drawn", random=True, toxic=False, threat=False)
    assert ingest() == {
        "=007\u2028x": ("corrections", 1, -1),
        "by its served name": ("corrections", 0, -1),
        "drawn": ("reference", 0, 0),
    }
    decide("drawn and blocked", random=True, toxic=True)
    assert ingest()["drawn"] == ("reference", 0, -1)


def test_an_undo_reaches_the_run_but_a_lost_table_loses_nothing(ingest):
    decide("kept", toxic=True)
    decide("undone", toxic=True)
    assert set(ingest()) == {"kept", "undone"}
    FeedbackStore().withdraw("toy-sample", text_id("undone"))
    assert set(ingest()) == {"kept"}
    IN_WORKSPACE.unlink()
    decide("later", toxic=False)
    assert set(ingest()) == {"kept", "later"}


def test_decisions_are_pulled_from_another_machines_server(ingest, toxicity_bundle, tmp_path):
    options = ServerOptions(api_key="key", feedback=tmp_path / "elsewhere.sqlite")
    with running(create_app([f"toy={toxicity_bundle}"], options)) as url:

        def pull(key="key"):
            return CliRunner().invoke(app, ["feedback", "pull", url, "--api-key", key])

        feedback = f"{url}/v1/models/toy/feedback"
        httpx.post(f"{feedback}?key=key", json={"id": "1", "text": "far", "labels": ["toxic"]})
        assert "refused the key" in str(pull("wrong").exception)
        assert pull().output.startswith("1 new") and pull().output.startswith("0 new")
        assert ingest() == {"far": ("corrections", 1, 0)}
        httpx.delete(f"{feedback}/1?key=key")
        assert pull().output.startswith("1 new")
    assert ingest() == {}
    assert not list(Path("data/labels").rglob("*.jsonl"))


@pytest.mark.parametrize(("folder", "learnt"), [("forum", {"kept"}), ("studies/mine", set())])
def test_only_a_study_goes_without_feedback(ingest, monkeypatch, folder, learnt):
    (workspace := Path(".tonegate", folder)).mkdir(parents=True)
    monkeypatch.chdir(workspace)
    ingest()
    decide("kept", toxic=True)
    assert set(ingest()) == learnt
