"""`tonegate up`: both servers and the schedule, until it is told to stop."""

import os
import signal
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from prefect.schedules import Cron

from tonegate.common.http import LOOPBACK_NAMES, skip_proxies_for_loopback
from tonegate.pipeline.operations import servers
from tonegate.pipeline.operations.tether import tethered
from tonegate.pipeline.operations.web import ALLOWED_HOSTS
from tonegate.pipeline.settings.task import Params, load_params
from tonegate.runtime.errors import TonegateError

_SCHEDULE = Path("flows/schedule.py")
# Long enough to cancel a live run and pause the schedules.
_SCHEDULE_GRACE_SECONDS = 30


def up(host: str, names: Sequence[str]) -> None:
    params = load_params()
    _check_schedules(params)
    skip_proxies_for_loopback(host)
    allowed = ",".join([host, *names, os.environ.get(ALLOWED_HOSTS, "")])
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt), servers.announcing() as address, ExitStack() as running:
        environment = servers.prefect_environment(params) | {ALLOWED_HOSTS: allowed}
        start = running.enter_context
        prefect = start(servers.start_prefect(host, params.prefect.port, environment))
        started = [prefect]
        if not (external := servers.external_mlflow(params)):
            started.append(start(servers.start_mlflow(params, host, environment)))
        environment["PREFECT_API_URL"] = f"{prefect.url}/api"
        address.write_text(environment["PREFECT_API_URL"], "utf-8")
        _print_addresses(host, prefect.url, external or started[1].url)
        schedule = start(tethered([str(_SCHEDULE)], environment, _SCHEDULE_GRACE_SECONDS))
        while schedule.poll() is None:
            for server in started:
                server.check_running()
            time.sleep(0.5)
        raise TonegateError(
            f"{_SCHEDULE} stopped, so the servers were stopped too. "
            "If it is from an older Tonegate, run: tonegate init --upgrade ."
        )


def _check_schedules(params: Params) -> None:
    if not _SCHEDULE.is_file():
        raise TonegateError(f"There is no {_SCHEDULE} here. To restore it, run: tonegate init .")
    for name, task in params.tasks.items():
        try:
            if task.schedule is not None:
                Cron(task.schedule)
        except ValueError as error:
            raise TonegateError(
                f"params.yaml: tasks.{name}.schedule: '{task.schedule}' is not a cron line. "
                '"0 3 * * *" is every day at 03:00 UTC, and null is never.'
            ) from error


def _print_addresses(host: str, prefect: str, mlflow: str) -> None:
    lines = [f"Prefect  {prefect}", f"MLflow   {mlflow}"]
    if host not in LOOPBACK_NAMES:
        lines.append(f"Warning: there is no login. Whoever can reach {host} can run code here.")
    print(*lines, sep="\n", flush=True)
