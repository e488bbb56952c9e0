"""Listens on an address, and runs the app until Ctrl-C."""

import gc
import logging
import socket
from collections.abc import Sequence
from contextlib import suppress

import uvicorn

from tonegate.runtime.errors import TonegateError
from tonegate.serving.access import is_loopback
from tonegate.serving.app import create_app

_BACKLOG = 2048
_SHUTDOWN_SECONDS = 10
# Longer than the idle time of common proxies, so that none reuses a connection as it closes.
_KEEP_ALIVE_SECONDS = 75


def serve(
    models: Sequence[str], attributes: Sequence[str], host: str, port: int, api_key: str | None
) -> None:
    if api_key is None and not is_loopback(host):
        raise TonegateError(
            f"Other machines could reach the address '{host}', so it needs an API key. "
            "Set TONEGATE_API_KEY to a long random string."
        )
    if api_key is not None and not (api_key.isascii() and api_key.isprintable()):
        raise TonegateError("The API key travels in a header, so it must be printable ASCII.")
    with _listen(host, port) as listener:
        _log_to_terminal()
        config = uvicorn.Config(
            create_app(models, attributes, api_key),
            # An access log would record the key that Perspective's clients put in the URL.
            access_log=False,
            log_level="warning",
            server_header=False,
            ws="none",
            backlog=_BACKLOG,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        # A full collection would pause every request to walk the objects made by imports.
        gc.collect()
        gc.freeze()
        address = f"[{host}]" if ":" in host else host
        print(f"Serving on http://{address}:{listener.getsockname()[1]}", flush=True)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise TonegateError(f"Cannot listen: {error}. Choose another --port or --host.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _log_to_terminal() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    log = logging.getLogger("tonegate.serving")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
