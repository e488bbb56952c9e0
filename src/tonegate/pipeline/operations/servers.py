"""Starts Prefect's and MLflow's servers, and finds those that are running."""

import os
import shlex
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
from filelock import FileLock, Timeout

from tonegate.loading.store import find_store, prepare_store, without_passwords
from tonegate.pipeline.operations import web
from tonegate.pipeline.operations.state import STATE, state_file
from tonegate.pipeline.operations.tether import tethered
from tonegate.pipeline.settings.task import Params
from tonegate.runtime.errors import TonegateError

LOOPBACK = "127.0.0.1"

_HEALTH = {"prefect": "/api/health", "mlflow": "/health"}
_START_SECONDS = 300
_DATABASE = "PREFECT_SERVER_DATABASE_CONNECTION_URL"
# The pages can be framed by no other site, and fetch nothing from one.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"
_UVICORN_OPTIONS = [
    f"--header=Content-Security-Policy:{_POLICY}",
    "--header=X-Content-Type-Options:nosniff",
    "--log-level=warning",
    "--timeout-graceful-shutdown=3",
]


@dataclass(frozen=True)
class Server:
    name: str
    url: str
    process: subprocess.Popen[str]

    def check_running(self) -> None:
        if self.process.poll() is not None:
            raise self.failure("stopped")

    def failure(self, what: str) -> TonegateError:
        log = STATE / f"{self.name}.log"
        lines = log.read_text("utf-8", errors="replace").splitlines()
        causes = [line for line in lines if "Error" in line and not line.startswith(" ")]
        cause = f" ({without_passwords(causes[-1])})" if causes else ""
        return TonegateError(f"The {self.name} server {what}{cause}. Its log is {log}.")


@contextmanager
def start_prefect(
    host: str, port: int, environment: Mapping[str, str], app: str = "prefect_app"
) -> Iterator[Server]:
    command = ["uvicorn", "--factory", f"{web.__name__}:{app}", *_UVICORN_OPTIONS]
    # Two servers must not create the database at the same time.
    starting = FileLock(state_file("prefect.lock"))
    with starting, _start("prefect", command, host, port, environment) as server:
        starting.release()
        yield server


def start_mlflow(
    params: Params, host: str, environment: Mapping[str, str]
) -> AbstractContextManager[Server]:
    store = prepare_store(params.mlflow)
    command = ["mlflow", "server", "--app-name", "tonegate", "--workers", "1"]
    command += ["--no-serve-artifacts", "--uvicorn-opts", shlex.join(_UVICORN_OPTIONS)]
    settings = {
        # Not an argument, since other users could read a password there.
        "MLFLOW_BACKEND_STORE_URI": store.uri,
        "MLFLOW_DEFAULT_ARTIFACT_ROOT": str(store.artifacts),
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        # The guard in web.py is stricter, and is the same for both servers.
        "MLFLOW_SERVER_DISABLE_SECURITY_MIDDLEWARE": "true",
    }
    return _start("mlflow", command, host, params.mlflow.port, {**environment, **settings})


@contextmanager
def _start(
    name: str, command: list[str], host: str, port: int, environment: Mapping[str, str]
) -> Iterator[Server]:
    """Yields the server once it answers. Port 0 takes any free one."""
    port = _free_port(name, host, port)
    reachable = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
    arguments = ["-m", *command, "--host", host, "--port", str(port)]
    with (
        state_file(f"{name}.log").open("ab") as log,
        tethered(arguments, environment, stdout=log, stderr=log) as process,
    ):
        server = Server(name, str(httpx.URL(scheme="http", host=reachable, port=port)), process)
        _wait_until_ready(server)
        yield server


def _wait_until_ready(server: Server) -> None:
    deadline = time.monotonic() + _START_SECONDS
    with httpx.Client(trust_env=False) as client:
        while time.monotonic() < deadline:
            server.check_running()
            with suppress(httpx.TransportError):
                if client.get(server.url + _HEALTH[server.name]).is_success:
                    return
            time.sleep(0.2)
    raise server.failure("did not start")


def prefect_environment(params: Params) -> dict[str, str]:
    database = os.environ.get(_DATABASE) or params.prefect.database
    home = state_file("prefect")
    home.mkdir(exist_ok=True)
    environment = {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    }
    if database:
        environment[_DATABASE] = database.replace("postgresql://", "postgresql+asyncpg://", 1)
    return environment


def external_mlflow(params: Params) -> str | None:
    """The address of the MLflow server that the settings name, if they name one."""
    uri = find_store(params.mlflow).uri
    return without_passwords(uri).rstrip("/") if uri.startswith("http") else None


@contextmanager
def announcing() -> Iterator[Path]:
    """`tonegate up` holds a lock, which cannot go stale, and writes its address to this file."""
    try:
        with FileLock(state_file("up.lock"), timeout=1):
            state_file("up.url").unlink(missing_ok=True)
            yield state_file("up.url")
    except Timeout:
        raise TonegateError("`tonegate up` is already running in this workspace.") from None


@contextmanager
def prefect_api(params: Params) -> Iterator[str]:
    """PREFECT_API_URL, or the server of `tonegate up`, or else one that lasts for the block."""
    if url := os.environ.get("PREFECT_API_URL") or _announced():
        yield url
        return
    environment = prefect_environment(params)
    with start_prefect(LOOPBACK, 0, environment, "prefect_app_for_one_run") as server:
        yield f"{server.url}/api"


def _announced() -> str | None:
    try:
        with FileLock(state_file("up.lock"), blocking=False):
            return None
    except Timeout:
        address = state_file("up.url")
        return address.read_text("utf-8") if address.is_file() else None


def _free_port(name: str, host: str, port: int) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        raise TonegateError(
            f"Cannot listen on {host}:{port} ({error}). "
            f"Stop what uses the port, or set {name}.port in params.yaml."
        ) from error
