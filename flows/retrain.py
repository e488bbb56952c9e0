"""Retrains the tasks that are named, or all: python flows/retrain.py [TASK...]

DVC owns the graph and the cache. Each of its stages is a Prefect task here, with its own log,
and runs as `dvc repro --single-item STAGE`.
"""

import os
from pathlib import Path
from typing import Any

import tonegate  # noqa: F401  (switches Prefect's telemetry off before Prefect is imported)

# isort: split
from prefect import State, flow, get_run_logger, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, Failed

from tonegate.common.terminal import printable
from tonegate.danmaku.crawlers import crawl
from tonegate.pipeline.operations.by_hand import run_by_hand
from tonegate.pipeline.operations.dvc_command import Busy
from tonegate.pipeline.operations.pipeline import Pipeline, exclusive_run
from tonegate.pipeline.operations.summary import RunSummary
from tonegate.pipeline.settings.task import load_params
from tonegate.runtime.errors import TonegateError

_BUSY = "Busy"
_UNCHANGED = "Unchanged"


@task(name="crawl", cache_policy=NO_CACHE)
def crawl_links(links: list[str]) -> State[Any]:
    """Never retried: the crawler repeats what is worth repeating, and a refusal is final."""
    logger = get_run_logger()
    try:
        crawled = crawl(links, report=lambda video: logger.info(printable(str(video))))
    except (TonegateError, OSError) as error:
        return Failed(message=printable(str(error)))
    return Completed(message=f"{sum(video.new for video in crawled):,} new comments")


@task(
    name="stage",
    task_run_name="{name}",
    cache_policy=NO_CACHE,
    # A `dvc repro` typed by hand can hold a stage for as long as training takes.
    retries=720,
    retry_delay_seconds=10,
    retry_condition_fn=lambda task, task_run, state: state.name == _BUSY,
)
def run_stage(pipeline: Pipeline, name: str) -> State[Any]:
    try:
        ran = pipeline.reproduce(name, get_run_logger().info)
    except TonegateError as error:
        return Failed(message=str(error), name=_BUSY if isinstance(error, Busy) else "Failed")
    return Completed() if ran else Completed(name=_UNCHANGED)


@flow(name="retrain")
def retrain(tasks: list[str] | None = None) -> State[Any]:
    try:
        summary = _run(tasks or [])
    except (TonegateError, OSError) as error:
        return Failed(message=printable(str(error)))
    create_markdown_artifact(summary.markdown(), key="summary")
    return (Failed if summary.failures else Completed)(message=summary.headline())


def _run(tasks: list[str]) -> RunSummary:
    log = get_run_logger().info
    with exclusive_run(log):
        params = load_params()
        names = [params.task(name).name for name in tasks]
        summary = RunSummary(params)
        if params.crawl:
            summary.crawl = crawl_links(params.crawl, return_state=True).message
        pipeline = Pipeline(log)
        done: dict[str, State[Any]] = {}
        for name, needs in pipeline.stages(names).items():
            # A failure holds up only what depends on it.
            if all(before in done for before in needs):
                waits = [done[before] for before in needs]
                state = run_stage(pipeline, name, wait_for=waits, return_state=True)
                if state.is_completed():
                    done[name] = state
                    summary.add_stage(name, ran=state.name != _UNCHANGED)
                else:
                    summary.failures[name] = str(state.message)
        return summary


if __name__ == "__main__":
    os.chdir(Path(__file__).resolve().parents[1])
    run_by_hand(retrain)
