"""A study's runs in MLflow. They carry no model, so nothing can promote one."""

import json
from pathlib import Path

from tonegate.loading.store import Store, connect, store_errors
from tonegate.pipeline.registry.tracking import find_experiment, log_figures
from tonegate.pipeline.studies.plan import Run
from tonegate.pipeline.studies.records import METRICS

_RECORD = "tonegate.record"


def log_once(store: Store, study: str, run: Run, record: Path) -> None:
    with store_errors(store):
        client, experiment = connect(store.uri), find_experiment(store, f"study.{study}")
        query = f"attributes.status = 'FINISHED' and tags.`{_RECORD}` = '{record.name}'"
        if client.search_runs([experiment], query):
            return
        tags = {_RECORD: record.name, "mlflow.source.name": "studies.yaml"}
        logged = client.create_run(experiment, tags=tags, run_name=run.name)
        figures = json.loads((record / METRICS).read_bytes())
        log_figures(store, logged, run.task, {"arm": run.arm}, figures, record / "history.json")
        client.set_terminated(logged.info.run_id)
