"""What every request passes through: access, the size limit, metrics, and a quiet log."""

import asyncio
import logging
import time
import traceback

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tonegate.feedback.store import FeedbackError
from tonegate.serving import access, limits, metrics
from tonegate.serving.wire import ApiError

# These say nothing about any comment. A batch carries its key inside, and checks it there.
_KEYLESS = {"/", "/docs", "/openapi.json", "/healthz", "/readyz", "/$discovery/rest", "/batch"}
_KEYLESS_FOLDERS = ("/page/", "/docs/")
_UPLOADS = ("/file", "/timeline")
# The timeline and the API docs need inline scripts; nothing may come from another host.
_PAGE_POLICY = (
    b"content-security-policy",
    b"default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'",
)

log = logging.getLogger(__name__)


class Guard:
    """Plain ASGI, since Starlette's middleware class would cost more than scoring does."""

    def __init__(self, app: ASGIApp, api_key: str | None) -> None:
        self._app = app
        self._api_key = api_key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close"})
        started, status = time.perf_counter(), 0

        async def noting_status(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                if scope["method"] == "GET":
                    message["headers"] = [*message["headers"], _PAGE_POLICY]
            await send(message)

        try:
            if self._api_key is not None and _needs_key(scope["path"]):
                access.require_key(self._api_key, HTTPConnection(scope))
            answering = self._app(scope, _limited(scope, receive), noting_status)
            # A file is scored in a thread, for which a cancelled request would otherwise wait.
            await (asyncio.shield(answering) if scope["path"].endswith(_UPLOADS) else answering)
        except ClientDisconnect:
            return
        # Only a shutdown that has run out of time cancels a request.
        except (Exception, asyncio.CancelledError) as error:
            refusal = _as_refusal(error)
            if not status:
                await refusal.response()(scope, receive, noting_status)
        route = getattr(scope.get("route"), "path", "other")
        metrics.REQUESTS.labels(route, status).inc()
        metrics.REQUEST_SECONDS.labels(route).observe(time.perf_counter() - started)


def _needs_key(path: str) -> bool:
    return path not in _KEYLESS and not path.startswith(_KEYLESS_FOLDERS)


def _limited(scope: Scope, receive: Receive) -> Receive:
    limit = limits.UPLOAD_BYTES if scope["path"].endswith(_UPLOADS) else limits.JSON_BYTES
    announced, received = int(dict(scope["headers"]).get(b"content-length", 0)), 0

    def check(size: int) -> None:
        if size > limit:
            # FastAPI's form parser turns any other exception into a vague 400.
            raise HTTPException(
                413,
                f"The body is over the limit of {limit // limits.MEBIBYTE} MiB. "
                "Send less at a time, or use 'tonegate predict --input FILE'.",
            )

    async def counting() -> Message:
        nonlocal received
        check(announced)
        message = await receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    return counting


def _as_refusal(error: BaseException) -> ApiError:
    if isinstance(error, ApiError):
        return error
    if isinstance(error, asyncio.CancelledError):
        return ApiError(503, "The server is shutting down. Send the request again.")
    if isinstance(error, FeedbackError):
        log.error("%s", error)
        return ApiError(503, "The feedback table cannot be used. The server's log says why.")
    # An exception's message may quote a comment, so only its type and place are logged.
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("A request failed with %s:\n%s", type(error).__name__, frames)
    return ApiError(500, "The server failed on this request. Its log says where.")
