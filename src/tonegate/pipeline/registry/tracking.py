"""The MLflow run behind a version: its settings, metrics and curves."""

import hashlib
import json
import re
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mlflow.entities import Metric, Param, Run

from tonegate.common.workspace import TaskPaths
from tonegate.evaluation.details import Details
from tonegate.evaluation.figures import Figures
from tonegate.loading.store import Store, connect
from tonegate.loading.versions import DIGEST, read_versions
from tonegate.pipeline.registry.experiments import running_experiment
from tonegate.pipeline.registry.prune import delete_files
from tonegate.pipeline.registry.summary import Summary
from tonegate.pipeline.settings.task import Task
from tonegate.runtime.bundle import Manifest

_WRITER = "tonegate.writer"
_LONGEST_PARAM = 6000


def find_experiment(store: Store, name: str) -> str:
    """An experiment's artifact root is fixed, so a new root gets an experiment of its own."""
    client = connect(store.uri)
    location = store.artifacts and f"{store.artifacts.rstrip('/')}/{name}"
    experiment = client.get_experiment_by_name(name)
    if (
        experiment
        and location
        and _folder(store, experiment.artifact_location) != _folder(store, location)
    ):
        name = f"{name}-{_short_hash(location)}"
        experiment = client.get_experiment_by_name(name)
    if experiment is None:
        return client.create_experiment(
            name, location, {"mlflow.experimentKind": "custom_model_development"}
        )
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    return str(experiment.experiment_id)


def start_run(
    store: Store, task: Task, manifest: Manifest, details: Details, summary: Summary
) -> Run:
    client = connect(store.uri)
    tags = {
        DIGEST: manifest.digest,
        _WRITER: _writer(store),
        "tonegate.decision": summary["decision"],
        "dvc.experiment": running_experiment(),
        "mlflow.source.name": "dvc.yaml",
        "mlflow.source.git.commit": git_commit(),
    }
    run = client.create_run(
        summary["experiment_id"],
        tags={key: value for key, value in tags.items() if value},
        run_name=running_experiment() or manifest.digest[:12],
    )
    data = {name: source["files"] for name, source in manifest.lineage["sources"].items()}
    files = {name: json.dumps(own) for name, own in data.items()}
    history = TaskPaths(task.name).history
    log_figures(store, run, task, {"data": files}, _metrics(details, summary), history)
    return run


def log_figures(
    store: Store,
    run: Run,
    task: Task,
    more_settings: dict[str, Any],
    figures: dict[str, Any],
    history: Path,
) -> None:
    settings = task.model_dump(mode="json", exclude={"sources"}) | more_settings
    params = [Param(key, str(value)[:_LONGEST_PARAM]) for key, value in _flatten(settings)]
    now = int(time.time() * 1000)
    metrics = [Metric(key, value, now, 0) for key, value in _flatten(figures)]
    for epoch in json.loads(history.read_bytes())["epochs"]:
        step = epoch.pop("epoch")
        metrics += [Metric(k, v, now, step) for k, v in epoch.items() if v is not None]
    connect(store.uri).log_batch(run.info.run_id, metrics, params)


def discard_unfinished_runs(store: Store, name: str, experiment: str) -> None:
    """This workspace's runs that died before they became a version, and their files."""
    client = connect(store.uri)
    registered = {version.run_id for version in read_versions(store, name)}
    query = f"attributes.status = 'RUNNING' and tags.`{_WRITER}` = '{_writer(store)}'"
    for run in client.search_runs([experiment], query):
        if run.info.run_id not in registered:
            delete_files(store, run.info.artifact_uri)
            client.set_terminated(run.info.run_id, "FAILED")


def _metrics(details: Details, summary: Summary) -> dict[str, Any]:
    def overall(figures: Figures) -> dict[str, float]:
        return {name: estimate["value"] for name, estimate in figures["overall"].items()}

    sources = details["sources"].items()
    return summary["metrics"] | {
        "label": {
            label: {name: estimate["value"] for name, estimate in own["measures"].items()}
            for label, own in details["headline"]["labels"].items()
        },
        "source": {name: overall(source) for name, source in sources},
        "adapted": {name: overall(own["adapted"]) for name, own in sources if own["adapted"]},
    }


def _flatten(tree: dict[str, Any], *parents: str) -> Iterator[tuple[str, Any]]:
    for name, value in tree.items():
        if isinstance(value, dict):
            yield from _flatten(value, *parents, name)
        else:
            yield _key(*parents, name), value


def _key(*parts: str) -> str:
    return ".".join(re.sub(r"[^\w-]", "_", part) for part in parts)


def git_commit() -> str | None:
    if not shutil.which("git"):
        return None
    done = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True)
    return None if done.returncode else done.stdout.decode().strip()


def _folder(store: Store, location: str) -> object:
    return store.local_folder(location) or location


def _writer(store: Store) -> str:
    return _short_hash(f"{socket.gethostname()}:{store.workspace}")


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
