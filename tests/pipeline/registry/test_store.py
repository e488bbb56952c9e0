import errno
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from mlflow import MlflowClient
from support.registry import WEAK, aliases, command, release, run_register, train

import tonegate
from tonegate.loading.store import connect, find_store
from tonegate.loading.versions import read_versions
from tonegate.runtime.errors import TonegateError

CHAMPION = "models:/toxicity@champion"


def graphs():
    return list(Path("mlruns").rglob("model.onnx"))


def test_the_run_holds_settings_scores_data_hashes_and_the_card():
    database = "postgresql://ann:secret@localhost/flows"
    train()
    with Path("params.yaml").open("a") as file:
        file.write(f"prefect: {{database: '{database}'}}\n")
    outcome = run_register()
    client = connect(find_store().uri)
    run = client.get_run(outcome["run_id"])
    assert (run.info.status, run.info.run_name) == ("FINISHED", "toxicity version 1")
    assert run.data.params["train.epochs"] == "4"
    assert "checksum-480" in run.data.params["data.forum"]
    assert run.data.metrics["label.threat.roc_auc"] == run.data.metrics["mean_roc_auc"] == 1
    assert len(client.get_metric_history(run.info.run_id, "validation_loss")) == 3
    files = find_store().local_folder(run.info.artifact_uri)
    assert "toxicity version 1" in (files / "report/report.html").read_text("utf-8")
    assert "ann:***@localhost" in (files / "params.yaml").read_text()
    card = (files / "model/MODEL_CARD.md").read_text("utf-8")
    assert "| forum | split | 480 | the raters of forum | CC0 |" in card
    assert "| threat | 0.500 |" in card
    assert client.get_model_version("toxicity", "1").description == card


def test_the_run_follows_a_change_to_the_evaluation_alone():
    first = release()
    Path("checks.csv").write_text("kind,text,label,expected\nriddles,you dolt,toxic,1\n")
    again = release(task={"evaluate": {"behaviour": "checks.csv", "resamples": 20}})
    assert (again["registered"], again["run_id"]) == (False, first["run_id"])
    run = connect(find_store().uri).get_run(first["run_id"])
    assert run.data.metrics["behaviour_pass_rate"] == 0
    files = find_store().local_folder(run.info.artifact_uri)
    for name in ("report/report.html", "model/MODEL_CARD.md"):
        assert "riddles" in (files / name).read_text("utf-8")


def test_old_versions_go_by_themselves_but_for_the_best_and_those_with_an_alias():
    task = {"gate": {"keep_versions": 1}}
    release(1, task=task)
    release(2, task=task)
    connect(find_store().uri).set_registered_model_alias("toxicity", "audited", "2")
    assert [release(number, task=task)["pruned"] for number in (3, 4, 5)] == [[], [], [3]]
    assert [release(number, WEAK, task=task)["pruned"] for number in (6, 7, 8)] == [[], [], [6]]
    assert len(graphs()) == 6
    assert "version 4 is the champion again" in command("rollback", "toxicity")
    assert "pruned" in release(3, task=task)["reasons"][0]


def test_sample_models_have_their_own_name():
    assert release(sample=True)["model"] == "toxicity-sample"
    assert "toxicity-sample: the champion is version 1" in command("status", "toxicity")
    with pytest.raises(TonegateError, match="sample only, as 'toxicity-sample'"):
        tonegate.load(CHAMPION)


def test_a_known_bundle_is_not_scored_again():
    release()
    script = (
        "import sys; from tonegate.pipeline.settings.task import load_params as load;"
        "from tonegate.pipeline.registry.stage import register;"
        "register(load().task('toxicity'), load());"
        "print({'torch', 'onnxruntime', 'tonegate.evaluation'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert printed == [
        "Nothing new: this model is toxicity version 1. Champion: version 1.",
        "set()",
    ]


def test_prune_spares_champions_and_aliases():
    for number, keywords in enumerate([{}, {"keywords": WEAK}, {}, {"keywords": WEAK}]):
        release(number, **keywords)
    assert command("prune") == "Nothing to prune.\n"
    assert command("prune", "--keep", "0", "--dry-run") == "Would delete toxicity version 2.\n"
    assert len(graphs()) == 4
    command("prune", "--keep", "0")
    store = find_store()
    versions = read_versions(store, "toxicity")
    assert ([version.number for version in versions], len(graphs())) == ([1, 3, 4], 3)


def test_a_deleted_store_or_its_files_come_back():
    release()
    shutil.rmtree("mlruns")
    with pytest.raises(TonegateError, match="files of toxicity version 1 are missing"):
        tonegate.load(CHAMPION)
    run_register()
    assert tonegate.load(CHAMPION).predict(["idiot"]) == [["toxic"]]
    shutil.rmtree("mlruns")
    assert "cannot be compared" in release(2)["reasons"][0]
    Path("mlflow.db").unlink()
    assert run_register()["registered"]
    assert aliases() == {"champion": 1}


def test_a_moved_workspace_loses_no_version(workspace, monkeypatch):
    release(1)
    release(2)
    monkeypatch.chdir(workspace.parent)
    moved = workspace.rename("moved 100%").resolve()
    monkeypatch.chdir(moved)
    assert tonegate.load("models:/toxicity/1").version == "1"
    assert release(3)["compared_with"] == 2
    client = connect(find_store().uri)
    for number in "123":
        assert client.get_model_version_download_uri("toxicity", number).startswith(moved.as_uri())
    assert len(client.search_experiments()) == 2
    assert not workspace.exists()


def test_a_new_artifact_root_takes_effect(tmp_path):
    release(1)
    assert release(2, mlflow={"artifacts": str(tmp_path / "share")})["decision"] == "champion"
    assert tonegate.load(CHAMPION).folder.is_relative_to(tmp_path / "share")


@pytest.mark.parametrize(
    "step",
    [
        "log_batch",
        "log_artifacts",
        "create_model_version",
        "set_model_version_tag",
        "set_registered_model_alias",
        "set_terminated",
    ],
)
def test_the_next_run_completes_an_interrupted_one(step, monkeypatch):
    def fail(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    release(1)
    train(2)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(MlflowClient, step, fail)
        run_register()
    assert tonegate.load(CHAMPION).predict(["idiot"]) == [["toxic"]]
    outcome = run_register()
    assert (outcome["registered"], outcome["champion"]) == (True, 2)
    assert (aliases(), len(graphs())) == ({"champion": 2}, 2)
    assert "version 1 is the champion again" in command("rollback", "toxicity")


def test_a_rollback_during_the_comparison_stands(monkeypatch):
    release(1)
    release(2)
    create = MlflowClient.create_model_version

    def roll_back_first(*arguments, **options):
        command("rollback", "toxicity")
        return create(*arguments, **options)

    monkeypatch.setattr(MlflowClient, "create_model_version", roll_back_first)
    assert release(3)["reasons"] == ["The champion changed while the two were being compared."]
    assert aliases() == {"champion": 1, "challenger": 3}


def test_faults_get_one_clear_line(workspace):
    with pytest.raises(TonegateError, match="names no version"):
        tonegate.load("models:/toxicity")
    with pytest.raises(TonegateError, match="No model 'toxicity'"):
        command("rollback", "toxicity")
    Path("mlflow.db").write_text("not a database, whatever its name says")
    with pytest.raises(TonegateError, match="file is not a database"):
        tonegate.load(CHAMPION)


def test_a_database_that_is_down_is_named_without_its_password(monkeypatch):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}/mlflow"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"postgresql://ann:secret@{address}")
        with pytest.raises(TonegateError, match=r"ann:\*\*\*@.*failed") as caught:
            tonegate.load(CHAMPION)
    assert "secret" not in str(caught.value)
