"""A real workspace with the toy task, driven through the commands that a user types."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import yaml
from support.servers import wait_until
from support.training import toy_rows, toy_task

from tonegate.pipeline.operations.code_link import PACKAGE
from tonegate.pipeline.operations.new_workspace import create_workspace

FLOW = ("python", "flows/retrain.py")
STAGES = ["ingest", "validate", "clean", "split", "vectors", "features", "smote", "train"]
STAGES += ["export", "decide", "evaluate", "register"]


def free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


class Workspace:
    def __init__(self, folder, **environment):
        self.folder = Path(folder)
        foreign = ("MLFLOW_", "PREFECT_", "AWS_", "DVC_")
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(foreign)} | {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "DVC_NO_ANALYTICS": "1",
            "DVC_SITE_CACHE_DIR": f"{folder}-outside/dvc",
            "PREFECT_HOME": f"{folder}-prefect",
            "XDG_CACHE_HOME": f"{folder}-outside/cache",
            "TONEGATE_TEST_WORKSPACE": str(folder),
            **{f"GIT_{who}_NAME": "Test" for who in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{who}_EMAIL": "test@localhost" for who in ("AUTHOR", "COMMITTER")},
            **environment,
        }

    def create(self, encoder, **params):
        create_workspace(self.folder)
        toy_rows(600).to_csv(self.folder / "toy.csv", index=False)
        task = toy_task(encoder, train={"epochs": 3}, evaluate={"resamples": 30}, schedule=None)
        prefect, mlflow = free_ports(2)
        with self.params() as settings:
            settings |= {"tasks": {"toy": task}, "waits_for": {}, **params}
            settings.setdefault("prefect", {})["port"] = prefect
            settings.setdefault("mlflow", {})["port"] = mlflow
        self.commit()
        return self

    def use_own_code(self):
        """A copy of the package, which a test may edit."""
        code = self.folder.with_name(f"{self.folder.name}-code") / "tonegate"
        shutil.copytree(PACKAGE, code, ignore=shutil.ignore_patterns("ready_made"))
        self.environment["PYTHONPATH"] = str(code.parent)
        return code

    @contextmanager
    def params(self):
        path = self.folder / "params.yaml"
        settings = yaml.safe_load(path.read_bytes())
        yield settings
        path.write_text(yaml.safe_dump(settings))

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--allow-empty", "--message", "Save")

    def start(self, *command):
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, *command, fails=False):
        process = self.start(*command)
        output = process.communicate()[0]
        assert bool(process.returncode) == fails, output
        return output

    def decision(self):
        return json.loads((self.folder / "reports/decisions/toy.json").read_bytes())

    def processes(self):
        """Every live process that was started for this workspace, orphans included."""
        mark, found = self.environment["TONEGATE_TEST_WORKSPACE"], []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TONEGATE_TEST_WORKSPACE") == mark:
                    found.append(process)
        return found

    @contextmanager
    def up(self):
        """Yields the process of `tonegate up`, and clients of Prefect's and MLflow's servers."""
        settings = yaml.safe_load((self.folder / "params.yaml").read_bytes())
        log = self.up_log = Path(f"{self.folder}-up.log")
        with log.open("w") as output, ExitStack() as stack:
            process = subprocess.Popen(
                ["tonegate", "up"],
                cwd=self.folder,
                env=self.environment,
                stdout=output,
                stderr=output,
            )
            stack.callback(process.wait)
            stack.callback(process.terminate)
            wait_until(lambda: "Ctrl-C" in log.read_text() or process.poll() is not None, 300)
            assert process.poll() is None, log.read_text()
            urls = [f"http://127.0.0.1:{settings[name]['port']}" for name in ("prefect", "mlflow")]
            assert all(url in log.read_text() for url in urls)
            clients = [httpx.Client(base_url=url, trust_env=False, timeout=60) for url in urls]
            yield process, *map(stack.enter_context, clients)


def stages_that_ran(output):
    """From a flow's log, without those that always run."""
    return [
        stage for stage in STAGES[:-1] if f"'{stage}@toy' - Finished in state Completed(" in output
    ]


def ask(prefect, path, **body):
    return prefect.post(f"/api/{path}", json=body).raise_for_status().json()


def poll(condition, seconds=600):
    """For conditions that cost a request."""
    wait_until(lambda: condition() or time.sleep(0.5), seconds)


def start_deployment(prefect):
    poll(lambda: ask(prefect, "deployments/filter"))
    [deployment] = ask(prefect, "deployments/filter")
    return ask(prefect, f"deployments/{deployment['id']}/create_flow_run")["id"]


def final_state(prefect, run):
    def state():
        return prefect.get(f"/api/flow_runs/{run}").json()["state"]

    poll(lambda: state()["type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED"))
    return state()
