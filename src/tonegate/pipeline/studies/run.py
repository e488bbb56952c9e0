"""`tonegate study run`: trains what is missing, records the result and rewrites the page."""

import json
from pathlib import Path

from tonegate.common.files import write_json
from tonegate.loading.store import Store, connect, prepare_store, store_errors
from tonegate.loading.versions import model_name
from tonegate.pipeline.prepare.locate import task_files
from tonegate.pipeline.registry.tracking import find_experiment, log_figures
from tonegate.pipeline.settings.task import load_params
from tonegate.pipeline.studies.analysis import Analysis
from tonegate.pipeline.studies.lab import finish_runs
from tonegate.pipeline.studies.page import DOCS, PAGE, SAMPLE_REPORTS, write_page
from tonegate.pipeline.studies.plan import Run, load_studies, plan_runs
from tonegate.pipeline.studies.records import METRICS

_RECORD = "tonegate.record"


def run_studies(names: list[str]) -> None:
    params, studies = load_params(), load_studies(names)
    # All are planned first, so that a slip in the last is not found hours in.
    plans = {name: plan_runs(study, params) for name, study in studies.items()}
    store = prepare_store(params.mlflow)
    for name, study in studies.items():
        sample, records = task_files(params.task(study.task))[0], []
        for run, record in finish_runs(name, study, plans[name], params):
            _log_once(store, model_name(name, sample), run, record)
            records.append((run, record))
        folder = SAMPLE_REPORTS if sample else DOCS
        write_json(folder / PAGE / f"{name}.json", Analysis(study, records).result(sample))
        print(f"{name}: {len(records)} runs are in {write_page(folder)}")


def _log_once(store: Store, study: str, run: Run, record: Path) -> None:
    """As a run in MLflow. It carries no model, so nothing can promote it."""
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
