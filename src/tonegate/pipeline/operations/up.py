"""`tonegate up`: both servers and the schedule, until it is told to stop."""

import os
import signal
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from prefect.schedules import Cron

from tonegate.pipeline.operations import servers
from tonegate.pipeline.operations.tether import tethered
from tonegate.pipeline.settings.task import Params, load_params
from tonegate.runtime.errors import TonegateError

_SCHEDULE = Path("flows/schedule.py")
# Long enough to cancel a live run and pause the schedules.
_SCHEDULE_GRACE_SECONDS = 30


def up(host: str, names: Sequence[str]) -> None:
    params = load_params()
    _check_schedules(params)
    names = [*names, *filter(None, os.environ.get("MLFLOW_SERVER_ALLOWED_HOSTS", "").split(","))]
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt), servers.announcing(), ExitStack() as running:
        environment = servers.prefect_environment(params)

        def start(name: str, port: int) -> servers.Server:
            return running.enter_context(servers.start_server(name, host, port, names, environment))

        external = servers.external_mlflow(params)
        with servers.starting_prefect():
            started = [start("prefect", params.prefect.port)]
            if not external:
                started.append(start("mlflow", params.mlflow.port))
            for server in started:
                server.wait_until_ready()
        api = f"{started[0].url}/api"
        servers.announce(api)
        schedule = running.enter_context(
            tethered(
                [str(_SCHEDULE)], environment | {"PREFECT_API_URL": api}, _SCHEDULE_GRACE_SECONDS
            )
        )
        _print_addresses(params, host, started[0].url, external or started[1].url)
        while schedule.poll() is None:
            for server in started:
                server.check_running()
            time.sleep(0.5)
        raise TonegateError(f"{_SCHEDULE} stopped, so the servers were stopped too.")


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


def _print_addresses(params: Params, host: str, prefect: str, mlflow: str) -> None:
    lines = [f"Prefect  {prefect}", f"MLflow   {mlflow}"]
    for name, task in params.tasks.items():
        when = f"on the schedule {task.schedule} (UTC)" if task.schedule else "only when asked"
        lines.append(f"Retraining {name} {when}")
    if host not in (servers.LOOPBACK, "localhost", "::1"):
        lines.append(f"Warning: there is no login. Whoever can reach {host} can run code here.")
    print(*lines, "Ctrl-C stops them all.", sep="\n", flush=True)
