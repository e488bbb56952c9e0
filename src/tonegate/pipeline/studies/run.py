"""`tonegate study run`: trains what is missing, records the result and rewrites the page."""

from tonegate.common.files import write_json
from tonegate.loading.store import prepare_store
from tonegate.loading.versions import model_name
from tonegate.pipeline.prepare.locate import task_files
from tonegate.pipeline.settings.task import load_params
from tonegate.pipeline.studies.analysis import Analysis
from tonegate.pipeline.studies.lab import finish_runs
from tonegate.pipeline.studies.page import DOCS, PAGE, SAMPLE_REPORTS, write_page
from tonegate.pipeline.studies.plan import load_studies, plan_runs
from tonegate.pipeline.studies.tracking import log_once


def run_studies(names: list[str]) -> None:
    params, studies = load_params(), load_studies(names)
    # All are planned first, so that a slip in the last is not found hours in.
    plans = {name: plan_runs(study, params) for name, study in studies.items()}
    store = prepare_store(params.mlflow)
    for name, study in studies.items():
        sample, records = task_files(params.task(study.task))[0], []
        for run, record in finish_runs(name, study, plans[name], params):
            log_once(store, model_name(name, sample), run, record)
            records.append((run, record))
        folder = SAMPLE_REPORTS if sample else DOCS
        write_json(folder / PAGE / f"{name}.json", Analysis(study, records).result(sample))
        print(f"{name}: {len(records)} runs are in {write_page(folder)}")
