"""A workspace that Tonegate 0.1.0 made still opens, scores the same and retrains.

The archive holds a toy task with a tiny encoder, a sheet of corrections, a crawl, and two versions,
of which the second is champion. `mlflow.sql` is a dump of its store, with /WORKSPACE for its place.
`scores.json` has what that release scored. Its texts are made from a short list of words.
"""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from support.workspaces import FLOW, Workspace

import tonegate

ARCHIVE = Path(__file__).parents[2] / "fixtures/workspace-0.1.0.tar.xz"


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    folder = tmp_path / "old"
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="data")
    dump = (folder / "mlflow.sql").read_text("utf-8")
    with closing(sqlite3.connect(folder / "mlflow.db")) as store:
        store.executescript(dump.replace("/WORKSPACE", folder.as_posix()))
    monkeypatch.chdir(folder)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    return Workspace(folder)


def check_scores(*models):
    released = json.loads(Path("scores.json").read_bytes())
    for model in models:
        scores = tonegate.load(model).scores(released["texts"])
        np.testing.assert_allclose(scores, released["scores"][model], atol=1e-4, rtol=0)


def users_files():
    return {path: path.read_bytes() for path in Path("data").glob("[cl]*/**/*.jsonl")}


def test_it_opens_and_scores_the_same_before_any_upgrade(workspace):
    check_scores("models/toy", "models:/toy/1", "models:/toy@champion")
    status = workspace.run("tonegate", "status")
    assert "the champion is version 2" in status
    assert status.count("Became champion") == 2


def test_after_the_upgrade_it_retrains_against_its_old_champion(workspace):
    before = users_files()
    assert "Renewed dvc.yaml" in workspace.run("tonegate", "init", "--upgrade", ".")
    with workspace.params() as params:
        # The changelog's other step: settings that never had an effect are now refused.
        del params["tasks"]["toy"]["train"]["encoder_learning_rate"]
        del params["tasks"]["toy"]["vectors"]
    workspace.run(*FLOW)
    decision = workspace.decision()
    assert (decision["version"], decision["compared_with"]) == (3, 2)
    assert decision["comparison"]["mean_roc_auc"]["champion"] > 0.95
    assert decision["lineage"]["Rows read"] == "crawls (15), toy (600), corrections (40)"
    assert len(before) == 2 and users_files() == before
    check_scores("models:/toy/1")
