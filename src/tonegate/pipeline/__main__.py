"""Runs one stage of `dvc.yaml`: python -m tonegate.pipeline STAGE [TASK]."""

import gc
import sys
from importlib import import_module

from tonegate.common.terminal import one_line_errors
from tonegate.common.workspace import STAGES
from tonegate.pipeline.operations.stage_settings import read_snapshot, write_settings
from tonegate.pipeline.settings.task import load_params
from tonegate.runtime.errors import needs_extra


def run_stage(stage: str, task: str | None = None) -> None:
    params = load_params()
    if task is None:
        write_settings(params)
        return
    with needs_extra("pipeline"):
        module = import_module(f"tonegate.pipeline.{STAGES[stage]}")
    getattr(module, stage)(read_snapshot(task), params)


if __name__ == "__main__":
    # A third of a short stage's time would go on searching the libraries' objects for garbage,
    # again and again as they are imported, and once more at the exit.
    gc.set_threshold(50_000)
    with one_line_errors():
        run_stage(*sys.argv[1:])
    gc.freeze()
