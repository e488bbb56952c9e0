"""Runs the retraining flow from a terminal."""

import argparse
import sys
from typing import Any

import httpx
from prefect import Flow
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, temporary_settings

from tonegate.common.http import skip_proxies_for_loopback
from tonegate.common.terminal import one_line_errors
from tonegate.pipeline.operations.servers import prefect_api
from tonegate.pipeline.settings.task import load_params
from tonegate.runtime.errors import TonegateError


def run_by_hand(flow: Flow[..., Any]) -> None:
    parser = argparse.ArgumentParser(description="Retrain tasks whose data or settings changed.")
    parser.add_argument("tasks", nargs="*", metavar="TASK", help="by default, all of them")
    names = parser.parse_args().tasks
    skip_proxies_for_loopback()
    with one_line_errors():
        params = load_params()
        tasks = [params.task(name).name for name in names]
        with prefect_api(params) as url, temporary_settings({PREFECT_API_URL: url}):
            try:
                state = flow(tasks, return_state=True)
            except KeyboardInterrupt:
                sys.exit(130)
            except (httpx.HTTPError, RuntimeError) as error:
                if not any(isinstance(e, httpx.HTTPError) for e in (error, error.__cause__)):
                    raise
                raise TonegateError(
                    f"Prefect's server at {url} failed. Check that it runs, and that its disk "
                    "is not full."
                ) from error
            finally:
                # Logs and task states are sent in the background, and our server is about to stop.
                # Prefect documents no way to wait for them, so pyproject.toml caps its version.
                APILogWorker.drain_all(timeout=10)
                EventsWorker.drain_all(timeout=10)
        if not state.is_completed():
            raise TonegateError(state.message)
        print(state.message)
