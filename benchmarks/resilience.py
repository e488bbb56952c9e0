"""Puts unattended retraining through faults that are too slow for the test suite, on a toy task.

python benchmarks/resilience.py [CHECK...] [--screenshots DIR]

Linux only. `schedule` needs chromium, `connections` needs strace, and `full_disk` needs root.
"""

import argparse
import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
import traceback
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil

import tonegate  # noqa: F401  (switches telemetry off)

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.encoders import tiny_bert
from support.servers import chromium, running, wait_until
from support.training import toy_rows
from support.workspaces import FLOW, Workspace, ask, final_state, poll, start_deployment

# The first thing that each stage writes.
WRITES = {
    "ingest": "data/work/toy/ingested",
    "validate": "reports/data_docs/toy",
    "clean": "data/work/toy/cleaned",
    "split": "data/work/toy/split/rows.parquet",
    "vectors": "data/work/toy/vectors",
    "features": "data/work/toy/features",
    "smote": "data/work/toy/smote.parquet",
    "train": "data/work/toy/weights",
    "export": "data/work/toy/exported",
    "decide": "models/toy",
    "evaluate": "reports/toy/report.html",
}
_seeds = itertools.count(1)


def add_labels(workspace):
    """Returns every label file's bytes."""
    folder, seed = workspace.folder / "data/labels/toy", next(_seeds)
    folder.mkdir(parents=True, exist_ok=True)
    toy_rows(60, seed).to_csv(folder / f"{seed}.csv", index=False)
    return raw_data(workspace)


def raw_data(workspace):
    return {path: path.read_bytes() for path in workspace.folder.glob("data/labels/toy/*")}


def predict(workspace, model="models:/toy@champion"):
    return workspace.run("tonegate", "predict", "--model", model, "you idiot")


def shuffled_labels(workspace):
    rows = pd.read_parquet(workspace.folder / "data/work/toy/split/rows.parquet")
    table = pd.read_csv(workspace.folder / "toy.csv")
    training = table["text"].isin(rows.loc[rows["part"] != "test", "text"])
    labels = table.loc[training, ["toxic", "threat"]]
    table.loc[training, labels.columns] = labels.sample(frac=1, random_state=0).to_numpy()
    table.to_csv(workspace.folder / "toy.csv", index=False)
    workspace.run(*FLOW)
    decision = workspace.decision()
    assert (decision["decision"], decision["champion"]) == ("challenger", 1), decision
    return " ".join(decision["reasons"])


def kill_each_stage(workspace):
    """Kills every process of a run as a stage starts to write. The next run has to get further."""
    data, before = add_labels(workspace), predict(workspace)
    runs = set(workspace.folder.glob("mlruns/*/*"))
    for stage in [*WRITES, "register"]:
        flow = workspace.start(*FLOW)
        next(line for line in flow.stdout if "'settings' - Finished" in line)
        if stage == "register":
            wait_until(lambda: set(workspace.folder.glob("mlruns/*/*")) - runs, 300)
        else:
            output = workspace.folder / WRITES[stage]
            wait_until(lambda output=output: not output.exists(), 300)
            wait_until(output.exists, 300)
        flow.kill()
        for process in workspace.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        assert f"'{stage}@toy' - Finished" not in flow.communicate()[0], f"too late for {stage}"
        assert predict(workspace) == before
    workspace.run(*FLOW)
    assert workspace.decision()["version"] == 2
    assert raw_data(workspace) == data
    return "killed in 12 stages; the champion loaded each time, and the last run made version 2"


def full_disk(workspace):
    disk = workspace.folder.with_name("disk")
    disk.mkdir()
    subprocess.check_call(["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", disk])
    try:
        shutil.copytree(workspace.folder, disk / "work", symlinks=True)
        workspace.folder = disk / "work"
        data, before, faults = add_labels(workspace), predict(workspace), []
        for spare_kilobytes in (0, 100, 250, 400, 600):
            with (disk / "ballast").open("wb") as file:
                os.posix_fallocate(
                    file.fileno(), 0, shutil.disk_usage(disk).free - spare_kilobytes * 1024
                )
            flow = workspace.start(*FLOW)
            output = flow.communicate()[0]
            if not flow.returncode:
                break
            assert predict(workspace) == before
            faults.append(f"\n  {spare_kilobytes} kB free: {output.splitlines()[-1][:200]}")
            (disk / "ballast").unlink()
        (disk / "ballast").unlink(missing_ok=True)
        workspace.run(*FLOW)
        assert faults and workspace.decision()["version"] == 2
        assert raw_data(workspace) == data
    finally:
        subprocess.call(["umount", disk])
    return f"with space again, the next run made version 2{''.join(faults)}"


def deleted_store(workspace):
    (workspace.folder / "mlflow.db").unlink()
    shutil.rmtree(workspace.folder / "mlruns")
    workspace.run(*FLOW)
    assert workspace.decision()["registered"] and predict(workspace)
    return "registered again"


def moved_workspace(workspace):
    before = predict(workspace)
    workspace.folder = workspace.folder.rename(workspace.folder.with_name("moved 到这里"))
    assert predict(workspace) == before
    add_labels(workspace)
    workspace.run(*FLOW)
    assert workspace.decision()["compared_with"] == 1
    assert predict(workspace, "models:/toy/1") == before
    return "version 1 gives the same scores, and version 2 was compared with it"


def connections(workspace):
    add_labels(workspace)
    trace = workspace.folder / "connect.log"
    workspace.run("strace", "-f", "--seccomp-bpf", "-e", "trace=connect", "-o", trace, *FLOW)
    addresses = re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace.read_text())
    assert set(addresses) == {"127.0.0.1"}, set(addresses)
    return f"{len(addresses)} connections, all to 127.0.0.1"


def colliding_runs(workspace):
    with workspace.params() as params:
        params["tasks"]["toy"]["train"] |= {"epochs": 250, "patience": 250}
    with workspace.up() as (_, prefect, _):
        first = start_deployment(prefect)
        wait_until(lambda: not (workspace.folder / WRITES["train"]).exists(), 300)
        second = workspace.start(*FLOW)
        next(line for line in second.stdout if "Waiting for another run" in line)
        poll(lambda: "epoch 1," in str(ask(prefect, "logs/filter", sort="TIMESTAMP_DESC")))
        ask(prefect, f"flow_runs/{first}/set_state", state={"type": "CANCELLING"})
        assert final_state(prefect, first)["type"] == "CANCELLED"
        output = second.communicate()[0]
        assert second.returncode == 0 and "'train@toy' - epoch" in output, output
        assert not [p for p in workspace.processes() if "--single-item" in " ".join(p.cmdline())]
    assert workspace.decision()["version"] == 2
    return "one run was cancelled in training, and the other waited and made version 2"


def schedule(workspace):
    add_labels(workspace)
    with workspace.params() as params:
        params["tasks"]["toy"]["schedule"] = "* * * * *"
    with workspace.up() as (_, prefect, mlflow):
        poll(lambda: len(ask(prefect, "artifacts/filter")) > 1)
        summary = ask(prefect, "artifacts/filter", sort="CREATED_DESC")[0]
        run = prefect.get(f"/api/flow_runs/{summary['flow_run_id']}").json()
        assert run["auto_scheduled"] and final_state(prefect, run["id"])["type"] == "COMPLETED"
        deployment = f"deployments/{run['deployment_id']}"
        prefect.post(f"/api/{deployment}/pause_deployment").raise_for_status()
        pages = {
            "prefect-schedule": (prefect.base_url.join("/deployments"), "toy"),
            "prefect-run": (
                prefect.base_url.join(f"/runs/flow-run/{run['id']}"),
                "Beginning flow",
            ),
            "prefect-summary": (
                prefect.base_url.join(f"/artifacts/artifact/{summary['id']}"),
                "Registered toy",
            ),
            "mlflow-run": (re.findall(r"\]\((http.*)\)", summary["data"])[0], "mean_roc_auc"),
            "mlflow-models": (mlflow.base_url.join("/#/models/toy"), "Version 2"),
        }
        calls = {
            str(prefect.base_url.join("/api/flows/")): lambda: ask(prefect, "flows/filter"),
            str(mlflow.base_url.join("/api/2.0/mlflow/registered-models/create")): lambda: (
                mlflow.get("/api/2.0/mlflow/registered-models/search").json()
            ),
        }
        with chromium() as browser:
            look_at(browser, pages, workspace.screenshots)
            call_from_another_page(browser, calls)
    return f"it fired; another page changed nothing; screenshots are in {workspace.screenshots}"


def look_at(browser, pages, folder):
    for name, (url, text) in pages.items():
        page = browser.new_page(viewport={"width": 1300, "height": 900})
        page.goto(str(url), timeout=90_000)
        try:
            page.get_by_text(re.compile(text)).first.wait_for()
            page.wait_for_timeout(1500)
        finally:
            page.screenshot(path=folder / f"{name}.png")
            page.close()


def call_from_another_page(browser, calls):
    """`calls` maps an address that creates something to a function that lists what exists."""
    from starlette.responses import HTMLResponse

    with running(HTMLResponse("<p>Another site</p>")) as url:
        page = browser.new_page()
        page.goto(url)
        for address, listing in calls.items():
            for mode in ("cors", "no-cors"):
                request = {"method": "POST", "mode": mode, "body": '{"name": "intruder"}'}
                request["headers"] = {"Content-Type": "application/json"}
                page.evaluate("([url, init]) => fetch(url, init).catch(String)", [address, request])
            assert "intruder" not in str(listing())


CHECKS = {
    check.__name__: check
    for check in (
        schedule,
        colliding_runs,
        shuffled_labels,
        kill_each_stage,
        full_disk,
        deleted_store,
        moved_workspace,
        connections,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=", ".join(CHECKS))
    parser.add_argument("--screenshots", type=Path, default=Path("reports/screenshots"))
    options = parser.parse_args()
    if unknown := set(options.checks) - set(CHECKS):
        parser.error(f"no such check: {', '.join(unknown)}")
    failed = []
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        Workspace(root / "work").create(tiny_bert(root / "bert")).run(*FLOW)
        (root / "work").rename(root / "trained")
        for name in options.checks or CHECKS:
            shutil.rmtree(root / "work", ignore_errors=True)
            workspace = Workspace(shutil.copytree(root / "trained", root / "work", symlinks=True))
            workspace.screenshots = options.screenshots
            try:
                result = CHECKS[name](workspace)
                wait_until(lambda workspace=workspace: not workspace.processes(), 15)
                print(f"{name}: {result}", flush=True)
            except Exception:
                failed.append(name)
                traceback.print_exc()
                for process in workspace.processes():
                    process.kill()
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
