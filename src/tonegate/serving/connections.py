"""Closes connections whose client has stalled. Uvicorn limits only the time between requests."""

import asyncio
from typing import Any, cast

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.auto import AutoHTTPProtocol

from tonegate.serving import limits

_CHECKS_IN_A_STALL = 10

_by_address: dict[tuple[Any, ...], "StallTimer"] = {}


class StallTimer:
    """Patience runs down while the server waits for the client, and bytes earn it back."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self.patience = limits.STALL_SECONDS
        self.requests_being_answered = 0
        self._transport = transport
        self._unsent = 0
        self._schedule()

    def received(self, size: int) -> None:
        earned = size / limits.SLOWEST_BYTES_A_SECOND
        self.patience = min(self.patience + earned, limits.STALL_SECONDS)

    def stop(self) -> None:
        self._next_check.cancel()

    def _schedule(self) -> None:
        step = limits.STALL_SECONDS / _CHECKS_IN_A_STALL
        self._next_check = asyncio.get_running_loop().call_later(step, self._check, step)

    def _check(self, elapsed: float) -> None:
        earlier, self._unsent = self._unsent, self._transport.get_write_buffer_size()
        if self._unsent != earlier:
            self.patience = max(self.patience, limits.STALL_SECONDS)
        elif self._unsent or not self.requests_being_answered:
            self.patience -= elapsed
        if self.patience > 0:
            self._schedule()
        else:
            self._transport.abort()


class WatchedProtocol(AutoHTTPProtocol):  # type: ignore[misc, valid-type]
    """Adds to the methods of `asyncio.Protocol`, and to nothing of Uvicorn's own."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._address = tuple((transport.get_extra_info("peername") or ())[:2])
        self._stall = _by_address[self._address] = StallTimer(cast(asyncio.Transport, transport))
        super().connection_made(transport)

    def data_received(self, data: bytes) -> None:
        self._stall.received(len(data))
        super().data_received(data)

    def connection_lost(self, error: Exception | None) -> None:
        self._stall.stop()
        if _by_address.get(self._address) is self._stall:
            del _by_address[self._address]
        super().connection_lost(error)


def watched(app: ASGIApp) -> ASGIApp:
    """Tells each connection's timer when it is the client that waits."""

    async def watching(scope: Scope, receive: Receive, send: Send) -> None:
        if (timer := _by_address.get(tuple(scope.get("client") or ()))) is None:
            return await app(scope, receive, send)
        more_body = True

        async def receiving() -> Message:
            nonlocal more_body
            if not more_body:
                return await receive()
            timer.requests_being_answered -= 1
            try:
                message = await receive()
            finally:
                timer.requests_being_answered += 1
            more_body = message.get("more_body", False)
            return message

        timer.requests_being_answered += 1
        try:
            await app(scope, receiving, send)
        finally:
            timer.requests_being_answered -= 1
            timer.patience = limits.KEEP_ALIVE_SECONDS + limits.STALL_SECONDS

    return watching
