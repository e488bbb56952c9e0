"""Prefect's or MLflow's server, closed to other web pages.

Neither asks for a login, and Prefect runs the code that a deployment names. So any page that could
call them from the user's browser could take over the machine.

python -m tonegate.pipeline.operations.web {prefect,mlflow} HOST PORT [ALLOWED_NAME...]
"""

import ipaddress
import os
import sys
from collections.abc import Collection
from typing import Any
from urllib.parse import urlsplit

import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tonegate.common.terminal import one_line_errors
from tonegate.loading.store import connect, prepare_store, store_errors
from tonegate.pipeline.settings.task import load_params

# The pages can be framed by no other site, and fetch nothing from one.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"


class SameOriginOnly:
    def __init__(self, app: ASGIApp, names: Collection[str]) -> None:
        self._app = app
        self._names = {"localhost", *map(_name, names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.append("Content-Security-Policy", _POLICY)
                headers["X-Content-Type-Options"] = "nosniff"
            await send(message)

        refusal = scope["type"] != "lifespan" and self._refusal(Headers(scope=scope))
        if not refusal:
            await self._app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse(refusal, 403)(scope, receive, send)

    def _refusal(self, headers: Headers) -> str | None:
        host = headers.get("host", "localhost")
        # A site can point its own name at this machine, but it cannot do so with an address.
        if _name(host) not in self._names and not _is_address(_name(host)):
            return "To reach this server by that name, start it with: tonegate up --allow-host NAME"
        if "origin" in headers and headers["origin"].partition("://")[2] != host:
            return "Pages from other sites may not call this server."
        return None


def _name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or host
    except ValueError:
        return host


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _prefect_app() -> Any:
    from prefect.server.api import collections, server

    # With no address for its catalogue of integrations, it uses the copy that it ships with.
    collections.KNOWN_VIEWS.update(dict.fromkeys(collections.KNOWN_VIEWS, ""))
    return server.create_app(final=True)


def _mlflow_app() -> Any:
    store = prepare_store(load_params().mlflow)
    # SameOriginOnly is stricter than MLflow's own checks, which trust every page on localhost.
    os.environ["MLFLOW_SERVER_DISABLE_SECURITY_MIDDLEWARE"] = "true"
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    os.environ["MLFLOW_ENABLE_AI_GATEWAY"] = "false"
    with store_errors(store):
        connect(store.uri)
        from mlflow.server import constants, handlers

        os.environ[constants.BACKEND_STORE_URI_ENV_VAR] = store.uri
        os.environ[constants.ARTIFACT_ROOT_ENV_VAR] = str(store.artifacts)
        handlers.initialize_backend_stores(store.uri, store.uri, store.artifacts)
    from mlflow.server.assistant.api import assistant_router
    from mlflow.server.fastapi_app import create_fastapi_app

    # The assistant looks for language models to call, and runs shell commands for them.
    assistant_router.routes.clear()
    return create_fastapi_app()


def main(server: str, host: str, port: str, *names: str) -> None:
    app = {"prefect": _prefect_app, "mlflow": _mlflow_app}[server]()
    uvicorn.run(
        SameOriginOnly(app, [host, *names]),
        host=host,
        port=int(port),
        log_level="warning",
        timeout_graceful_shutdown=3,
    )


if __name__ == "__main__":
    with one_line_errors():
        main(*sys.argv[1:])
