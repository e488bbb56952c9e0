"""One workspace's life with real DVC, MLflow and Prefect. Each test leaves it up to date."""

import json
import sqlite3
from contextlib import closing

import pytest
from support.workspaces import FLOW, STAGES, Workspace, free_ports, stages_that_ran


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, encoder):
    # Nothing listens at the proxy's address, so any call through it fails.
    proxy = f"http://127.0.0.1:{free_ports(1)[0]}"
    folder = tmp_path_factory.mktemp("flow") / "my work"
    workspace = Workspace(folder, HTTP_PROXY=proxy, ALL_PROXY=proxy.replace("http", "socks5"))
    workspace.create(encoder)
    workspace.code = workspace.use_own_code()
    workspace.first_log = workspace.run(*FLOW)
    workspace.first_decision = workspace.decision()
    workspace.commit()
    return workspace


def recorded(workspace, query):
    with closing(sqlite3.connect(workspace.folder / ".tonegate/prefect/prefect.db")) as database:
        return database.execute(query).fetchall()


def last_summary(workspace):
    return json.loads(recorded(workspace, "SELECT data FROM artifact ORDER BY created")[-1][0])


def changed_stages(workspace):
    return set(json.loads(workspace.run("dvc", "status", "--json"))) - {"settings", "register@toy"}


def test_the_first_run_makes_a_champion_and_each_stage_is_a_task_with_its_log(workspace):
    assert stages_that_ran(workspace.first_log) == STAGES[:-1]
    assert workspace.first_decision["champion"] == 1
    logs = "SELECT task_run.name, message FROM log JOIN task_run ON task_run.id = task_run_id"
    logged = recorded(workspace, logs)
    assert {name for name, _ in logged} >= {f"{stage}@toy" for stage in STAGES}
    assert ("ingest@toy", "toy: 600 rows of real data") in logged
    assert workspace.processes() == []


def test_dvc_shows_metrics_and_plots(workspace):
    shown = json.loads(workspace.run("dvc", "metrics", "show", "--json"))
    assert shown[""]["data"]["reports/toy/metrics.json"]["data"]["mean_roc_auc"] > 0.8
    plots = json.loads(workspace.run("dvc", "plots", "show", "--json"))["data"]
    assert len(plots) == 4
    assert '"field": "false_positive_rate"' in json.dumps(plots["reports/toy/plots/roc.csv"])


def test_a_rerun_registers_nothing_and_a_failed_crawl_does_not_stop_it(workspace):
    with workspace.params() as params:
        params["crawl"] = ["<b>no link</b>"]
    log = workspace.run(*FLOW, "toy")
    with workspace.params() as params:
        params["crawl"] = []
    assert stages_that_ran(log) == []
    assert not workspace.decision()["registered"]
    assert "Nothing new" in last_summary(workspace)
    assert r"\<b\>no link\<\/b\>" in last_summary(workspace)


def test_a_training_setting_recomputes_no_features(workspace):
    with workspace.params() as params:
        params["tasks"]["toy"]["train"]["epochs"] = 5
    assert stages_that_ran(workspace.run(*FLOW)) == ["train", "export", "decide", "evaluate"]
    assert workspace.decision()["registered"]
    assert "| Candidate | Champion |" in last_summary(workspace)
    assert f"/runs/{workspace.decision()['run_id']}" in last_summary(workspace)


@pytest.mark.parametrize(
    ("modules", "stages"),
    [
        (["pipeline/export/stage.py"], ["export"]),
        (["serving/app.py", "pipeline/operations/up.py"], []),
    ],
)
def test_an_edit_concerns_exactly_the_stages_that_use_the_code(workspace, modules, stages):
    originals = {workspace.code / name: (workspace.code / name).read_bytes() for name in modules}
    for path, original in originals.items():
        path.write_bytes(original + b"EDITED = True\n")
    changed = changed_stages(workspace)
    for path, original in originals.items():
        path.write_bytes(original)
    assert changed == {f"{stage}@toy" for stage in stages}


def test_a_failing_stage_ends_the_run_with_its_cause_and_a_non_zero_exit(workspace):
    table = workspace.folder / "toy.csv"
    good = table.read_bytes()
    table.write_bytes(good + b"a new row,maybe,0\n")
    log = workspace.run(*FLOW, fails=True)
    table.write_bytes(good)
    assert log.splitlines()[-1].startswith("Error: validate@toy failed: ")
    assert "maybe" in log.splitlines()[-1] and "maybe" in last_summary(workspace)
    assert "Traceback" not in log
    assert "clean@toy" not in log
    workspace.run("dvc", "repro")
    assert not workspace.decision()["registered"]


def test_an_experiment_never_promotes_not_even_through_the_next_run(workspace):
    workspace.commit()
    champion = workspace.decision()["champion"]
    workspace.run("dvc", "exp", "run", "-S", "tasks.toy.train.epochs=8")
    assert workspace.decision()["decision"] == "experiment"
    workspace.run("dvc", "repro")
    assert workspace.decision()["champion"] == champion


def test_nor_does_one_that_stopped_before_the_register_stage(workspace):
    workspace.run("dvc", "exp", "run", "-S", "tasks.toy.train.epochs=7", "settings")
    workspace.run("dvc", "repro")
    assert (workspace.decision()["registered"], workspace.decision()["decision"]) == (
        True,
        "experiment",
    )
