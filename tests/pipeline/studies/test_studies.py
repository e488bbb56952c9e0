import json
import re
from pathlib import Path

import pytest
import yaml
from mlflow import MlflowClient
from support.servers import wait_until
from support.training import toy_rows, toy_task
from support.workspaces import Workspace

from tonegate.pipeline.settings.idle import refuse_idle_settings
from tonegate.pipeline.settings.task import load_params
from tonegate.pipeline.studies.analysis import verdict
from tonegate.pipeline.studies.page import write_page
from tonegate.pipeline.studies.plan import load_studies, plan_runs
from tonegate.runtime.errors import TonegateError

ROOT = Path(__file__).parents[3]
RUN = ("tonegate", "study", "run")


def toy_study(encoder):
    cogate = toy_task(encoder, "cogate_lstm", train={"epochs": 1, "min_steps": 0})
    model = {key: cogate[key] for key in ("network", "architecture", "train", "vectors")}
    columns = {
        "AUC": "toy/mean_roc_auc",
        "Other": "other/threat.f1",
        "Rare": "gradients/rare_share",
    }
    return {
        "task": "toy",
        "sources": ["toy", "other"],
        "rare_labels": ["threat"],
        "settings": {"encoder": str(encoder)},
        "seeds": 1,
        "arms": {"Barely trained": {**model, "seeds": 2}, "TF-IDF": {"network": "tfidf_logistic"}},
        "tables": [{"title": "Scores", "columns": columns, "plot": "scores"}],
        "claims": [
            {"says": "Learns", "figure": "toy/mean_roc_auc", "arm": "TF-IDF", "paper": 95},
            {"says": "Wins", "figure": "toy/macro_f1", "arm": "Barely trained", "over": "TF-IDF"},
        ],
    }


def test_a_killed_study_resumes_reports_and_leaves_the_workspace_alone(tmp_path, encoder):
    workspace = Workspace(tmp_path / "新 work").create(encoder)
    folder = workspace.folder
    toy_rows(100, seed=1).to_csv(folder / "other.csv", index=False)
    with workspace.params() as settings:
        settings["tasks"]["toy"]["sources"]["other"] = {"path": "./other.csv", "role": "test"}
    (folder / "studies.yaml").write_text(yaml.safe_dump({"studies": {"toy": toy_study(encoder)}}))
    workspace.commit()
    with workspace.start(*RUN) as process:
        assert any("run 2 of 3" in line for line in process.stdout)
        assert any("labels" in line for line in process.stdout)
        for started in workspace.processes():
            started.kill()
    wait_until(lambda: not workspace.processes(), 30)

    assert re.findall(r"run (\d) of 3", workspace.run(*RUN)) == ["2", "3"]
    page = (folder / "docs/papers.md").read_text()
    assert re.search(r"\| Learns \| 95 \| .* \| holds \|", page)
    assert re.search(r"\| Wins \| above 0 \| -.* \| does not hold \|", page)
    assert "Barely trained" in (folder / "docs/papers/scores.svg").read_text()
    cogate, tfidf = json.loads((folder / "docs/papers/toy.json").read_text())["tables"][0]["rows"]
    assert 0 < cogate["cells"][2]["low"] < cogate["cells"][2]["high"] < 100
    assert (cogate["seeds"], tfidf["seeds"], tfidf["cells"][2]) == (2, 1, None)

    assert "run 1" not in workspace.run(*RUN, "toy")
    assert (folder / "docs/papers.md").read_text() == page
    client = MlflowClient(*[f"sqlite:///{folder}/mlflow.db"] * 2)
    runs = client.search_runs([client.get_experiment_by_name("study.toy").experiment_id])
    assert len(runs) == 3 and all("validation.mean_roc_auc" in run.data.metrics for run in runs)
    assert not client.search_registered_models() and not (folder / "models").exists()
    assert workspace.run("git", "status", "--short").split() == ["??", "docs/"]
    listed = workspace.run("dvc", "--cd", ".tonegate/studies/toy", "exp", "list", "--name-only")
    assert len(listed.split()) == 3


def test_the_shipped_studies_are_valid_and_the_page_shows_their_results(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    studies = load_studies([])
    for study in studies.values():
        runs = plan_runs(study, load_params())
        assert len({run.name for run in runs}) == len(runs) >= len(study.arms)
        for run in runs:
            refuse_idle_settings(run.task, run.task)
    (tmp_path / "papers").mkdir()
    for name in ("papers.md", *(f"papers/{study}.json" for study in studies)):
        (tmp_path / name).write_bytes((ROOT / "docs" / name).read_bytes())
    assert write_page(tmp_path).read_text("utf-8") == (ROOT / "docs/papers.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"arms": {"A": {"network": "gated_cnn", "trian": {}}}}, "arm 'A': unknown key trian"),
        ({"sources": ["jigsw"]}, "has no source 'jigsw'"),
        ({"claims": [{"says": "", "figure": "a/b", "arm": "A", "over": "B"}]}, "'B' is not one"),
        ({"tables": [{"title": "", "columns": {"F1": "jigsw/macro_f1"}}]}, "'jigsw'"),
        ({"tables": [{"title": "", "columns": {"F1": "jigsaw/macro_f2"}}]}, "'macro_f2'"),
    ],
)
def test_a_slip_is_named_before_anything_trains(change, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = {"task": "toxicity", "sources": ["jigsaw"], "arms": {"A": {"network": "gated_cnn"}}}
    Path("studies.yaml").write_text(yaml.safe_dump({"studies": {"mine": study | change}}))
    with pytest.raises(TonegateError, match=message):
        plan_runs(load_studies([])["mine"], load_params(ROOT / "params.yaml"))


@pytest.mark.parametrize(
    ("low", "high", "paper", "kind", "expected"),
    [
        (3, 5, 4.8, "lead", "holds"),
        (1, 5, 4.8, "lead", "cannot tell at this size, but the lead is real"),
        (1, 3, 4.8, "lead", "does not hold: the lead is real, but smaller"),
        (-1, 1, 4.8, "lead", "does not hold"),
        (-1, 5, 4.8, "lead", "cannot tell at this size"),
        (-1, 1, None, "lead", "cannot tell at this size"),
        (87, 89, 88.1, "score", "holds"),
        (80, 89, 88.1, "score", "cannot tell at this size"),
        (80, 88, 88.1, "score", "does not hold"),
        (80, 120, 570, "cost", "holds"),
        (80, 120, 48, "cost", "does not hold"),
    ],
)
def test_verdicts(low, high, paper, kind, expected):
    ours = {"value": (low + high) / 2, "low": low, "high": high}
    assert verdict(ours, paper, kind == "lead", kind == "cost") == expected
