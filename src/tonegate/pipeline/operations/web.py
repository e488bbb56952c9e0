"""Prefect's and MLflow's web applications, closed to other web pages.

Neither asks for a login, and Prefect runs the code that a deployment names. So any page that could
call them from the user's browser could take over the machine. Their own settings do not prevent it:
MLflow trusts every page on localhost, and Prefect checks neither `Host` nor a WebSocket's origin.
"""

import ipaddress
import os
from functools import partial

from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp

from tonegate.common.same_origin import SameOriginOnly, host_name

# Names by which the servers may be reached, with commas between. The variable is MLflow's own.
ALLOWED_HOSTS = "MLFLOW_SERVER_ALLOWED_HOSTS"


def mlflow_app() -> ASGIApp:
    """The plugin behind `mlflow server --app-name tonegate`.

    MLflow's Flask application lacks the assistant, which runs shell commands for language models.
    """
    from a2wsgi import WSGIMiddleware
    from mlflow.server import app

    return guarded(WSGIMiddleware(app))  # type: ignore[arg-type]


def prefect_app(ephemeral: bool = False) -> ASGIApp:
    """What `prefect server start` hands to uvicorn. That command has no place for a guard."""
    from prefect.server.api.server import create_app

    return guarded(create_app(ephemeral=ephemeral, final=True))


def prefect_app_for_one_run() -> ASGIApp:
    """With no UI and no scheduler."""
    return prefect_app(ephemeral=True)


def guarded(app: ASGIApp) -> ASGIApp:
    listed = os.environ.get(ALLOWED_HOSTS, "").replace(",", " ").split()
    names = {"localhost", *map(host_name, listed)}
    return SameOriginOnly(
        app,
        # A site can point its own name at this machine, but it cannot do so with an address.
        is_own_name=lambda name: name in names or _is_address(name),
        advice="To reach this server by that name, start it with: tonegate up --allow-host NAME",
        refusal=partial(PlainTextResponse, status_code=403),
    )


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
