"""The MLflow run behind a version: its settings, metrics and curves."""

import hashlib
import json
import re
import shutil
import socket
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mlflow.entities import Metric, Param, Run

from tonegate.common.workspace import TaskPaths
from tonegate.evaluation.details import Details, read_details
from tonegate.evaluation.figures import Figures
from tonegate.evaluation.report import REPORT, headline_metrics, name_version
from tonegate.loading.fetch import MODEL
from tonegate.loading.store import Store, connect
from tonegate.loading.versions import DIGEST, Version, read_versions
from tonegate.pipeline.registry.card import CARD, render_card
from tonegate.pipeline.registry.experiments import running_experiment
from tonegate.pipeline.registry.prune import delete_files
from tonegate.pipeline.registry.summary import Summary
from tonegate.pipeline.settings.task import Task
from tonegate.runtime.bundle import Manifest

_WRITER = "tonegate.writer"
_LONGEST_PARAM = 6000
_LONGEST_DESCRIPTION = 5000


def find_experiment(store: Store, name: str) -> str:
    """An experiment's artifact root is fixed, so a new root gets an experiment of its own."""
    client = connect(store.uri)
    location = store.artifacts and f"{store.artifacts.rstrip('/')}/{name}"
    experiment = client.get_experiment_by_name(name)
    if experiment and location:
        old, new = (store.local_folder(at) or at for at in (experiment.artifact_location, location))
        if old != new:
            name = f"{name}-{_short_hash(location)}"
            experiment = client.get_experiment_by_name(name)
    if experiment is None:
        return client.create_experiment(
            name, location, {"mlflow.experimentKind": "custom_model_development"}
        )
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    return str(experiment.experiment_id)


def start_run(store: Store, task: Task, manifest: Manifest, summary: Summary) -> Run:
    client = connect(store.uri)
    tags = {
        DIGEST: manifest.digest,
        _WRITER: _writer(store),
        "tonegate.decision": summary["decision"],
        "dvc.experiment": running_experiment(),
        "mlflow.source.name": "dvc.yaml",
        "mlflow.source.git.commit": summary["lineage"].get("Git commit"),
    }
    run = client.create_run(
        summary["experiment_id"],
        tags={key: value for key, value in tags.items() if value},
        run_name=f"{task.name} candidate",
    )
    files = {name: json.dumps(own["files"]) for name, own in manifest.lineage["sources"].items()}
    log_figures(store, run, task, {"data": files}, {}, TaskPaths(task.name).history)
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
    metrics = _as_metrics(figures)
    for epoch in json.loads(history.read_bytes())["epochs"]:
        step = epoch.pop("epoch")
        metrics += _as_metrics(epoch, step)
    connect(store.uri).log_batch(run.info.run_id, metrics, params)


def publish_report(store: Store, version: Version, paths: TaskPaths) -> None:
    """The report, the card and the scores: all that the evaluate stage alone can change."""
    client, card = connect(store.uri), render_card(paths.bundle, paths.report)
    with tempfile.TemporaryDirectory() as folder:
        page = shutil.copytree(paths.report, Path(folder, "report")) / REPORT
        page.write_bytes(name_version(page.read_bytes(), str(version)))
        Path(folder, MODEL).mkdir()
        Path(folder, MODEL, CARD).write_bytes(card.encode())
        client.log_artifacts(version.run_id, folder)
    client.log_batch(version.run_id, _as_metrics(_scores(read_details(paths.report))))
    client.update_model_version(version.name, str(version.number), _description(card))


def discard_unfinished_runs(store: Store, name: str, experiment: str) -> None:
    """This workspace's runs that died before they became a version, and their files."""
    client = connect(store.uri)
    registered = {version.run_id for version in read_versions(store, name)}
    query = f"attributes.status = 'RUNNING' and tags.`{_WRITER}` = '{_writer(store)}'"
    for run in client.search_runs([experiment], query):
        if run.info.run_id not in registered:
            delete_files(store, run.info.artifact_uri)
            client.set_terminated(run.info.run_id, "FAILED")


def _description(card: str) -> str:
    """As many whole sections of the card as MLflow has room for."""
    if len(card) <= _LONGEST_DESCRIPTION:
        return card
    ending = f"\nThe whole card is {MODEL}/{CARD} among the run's artifacts."
    return card[: _LONGEST_DESCRIPTION - len(ending)].rpartition("\n## ")[0] + ending


def _as_metrics(figures: dict[str, Any], step: int = 0) -> list[Metric]:
    now = int(time.time() * 1000)
    return [Metric(key, value, now, step) for key, value in _flatten(figures) if value is not None]


def _scores(details: Details) -> dict[str, Any]:
    def overall(figures: Figures) -> dict[str, float]:
        return {name: estimate["value"] for name, estimate in figures["overall"].items()}

    sources = details["sources"].items()
    return headline_metrics(details) | {
        "label": {
            label: {name: estimate["value"] for name, estimate in own["measures"].items()}
            for label, own in details["headline"]["labels"].items()
        },
        "source": {name: overall(source) for name, source in sources},
        "adapted": {name: overall(own["adapted"]) for name, own in sources if own["adapted"]},
    }


def _flatten(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in tree.items():
        key = prefix + re.sub(r"[^\w-]", "_", name)
        if isinstance(value, dict):
            yield from _flatten(value, f"{key}.")
        else:
            yield key, value


def _writer(store: Store) -> str:
    return _short_hash(f"{socket.gethostname()}:{store.workspace}")


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
