"""The guard of every server that has no login: only programs and its own pages may call it.

A page in the user's browser can reach loopback too. Its requests then carry the page's `Origin` or,
if the site has pointed its own name at this machine (DNS rebinding), that name as `Host`.
"""

from collections.abc import Callable
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.types import ASGIApp, Receive, Scope, Send


class SameOriginOnly:
    """`advice` is for a caller who uses another name, and `refusal` makes a reply of a message."""

    def __init__(
        self,
        app: ASGIApp,
        is_own_name: Callable[[str], bool],
        advice: str,
        refusal: Callable[[str], ASGIApp],
    ) -> None:
        self._app = app
        self._is_own_host = lru_cache(16)(lambda host: is_own_name(host_name(host)))
        self._advice = advice
        self._refusal = refusal

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        fault = scope["type"] != "lifespan" and self._fault(dict(scope["headers"]))
        if not fault:
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await self._refusal(fault)(scope, receive, send)

    def _fault(self, headers: dict[bytes, bytes]) -> str | None:
        host = headers.get(b"host", b"localhost")
        if not self._is_own_host(host.decode("latin-1")):
            return self._advice
        if b"origin" in headers and headers[b"origin"].partition(b"://")[2] != host:
            return "Pages from other sites may not call this server."
        return None


def host_name(host: str) -> str:
    """Without its port or brackets: "[::1]:80" gives "::1"."""
    try:
        return urlsplit(f"//{host}").hostname or host
    except ValueError:
        return host
