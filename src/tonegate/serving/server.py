"""Listens on an address, and runs the app until Ctrl-C."""

import asyncio
import gc
import logging
import os
import shutil
import signal
import socket
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import uvicorn
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from tonegate.feedback.store import FeedbackStore
from tonegate.runtime.errors import TonegateError
from tonegate.serving import limits
from tonegate.serving.access import is_loopback
from tonegate.serving.app import create_app
from tonegate.serving.connections import WatchedProtocol, watched
from tonegate.serving.options import ServerOptions

_BACKLOG = 2048


def serve(models: Sequence[str], host: str, port: int, options: ServerOptions) -> None:
    """Ends the process, once it is told to stop."""
    api_key = options.api_key
    if api_key is None and not is_loopback(host):
        raise TonegateError(
            f"Other machines could reach the address '{host}', so it needs an API key. "
            "Set TONEGATE_API_KEY to a long random string."
        )
    if api_key is not None and not (api_key.isascii() and api_key.isprintable()):
        raise TonegateError("The API key travels in a header, so it must be printable ASCII.")
    with _listen(host, port) as listener:
        _log_to_terminal()
        server = uvicorn.Server(configure(create_app(models, options)))
        # A full collection would pause every request to walk the objects made by imports.
        gc.collect()
        gc.freeze()
        # Uploads go here, so that they can be removed even from under a request that is cut short.
        tempfile.tempdir = uploads = tempfile.mkdtemp(prefix="tonegate-")
        # Uvicorn raises the signal again once it has stopped, which must not skip the removal.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with suppress(KeyboardInterrupt):
                address = f"[{host}]" if ":" in host else host
                print(f"Serving on http://{address}:{listener.getsockname()[1]}", flush=True)
                if options.capture:
                    print(
                        f"Capturing comments in {FeedbackStore(options.feedback).path}", flush=True
                    )
                # Never closed, since that would wait for the requests that were cut short.
                runner = asyncio.Runner(loop_factory=server.config.get_loop_factory())
                runner.run(server.serve([listener]))
        finally:
            shutil.rmtree(uploads, ignore_errors=True)
    # Python would wait for the threads that are still scoring what nobody waits for.
    os._exit(0)


def configure(app: Any) -> uvicorn.Config:
    # Inside `watched`, which knows a connection by its true address.
    trusted = os.environ.get("FORWARDED_ALLOW_IPS", "127.0.0.1")
    proxied: Any = ProxyHeadersMiddleware(app, trusted)
    return uvicorn.Config(
        watched(proxied),
        http=WatchedProtocol,
        proxy_headers=False,
        # An access log would record the key that Perspective's clients put in the URL.
        access_log=False,
        log_config=None,
        log_level="warning",
        server_header=False,
        ws="none",
        backlog=_BACKLOG,
        timeout_keep_alive=limits.KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=limits.SHUTDOWN_SECONDS,
    )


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
