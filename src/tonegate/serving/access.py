"""Who may call: anyone with the key or, where there is no key, this machine's own programs."""

import hmac
import ipaddress

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp

from tonegate.common.same_origin import SameOriginOnly
from tonegate.serving.wire import ApiError


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def for_this_machine(app: ASGIApp) -> ASGIApp:
    """Middleware for a server that has no key."""
    return SameOriginOnly(
        app,
        is_own_name=is_loopback,
        advice="With no API key, this server answers only as localhost or 127.0.0.1. "
        "To reach it by another name, start it with TONEGATE_API_KEY set.",
        refusal=lambda message: ApiError(403, message).response(),
    )


def require_key(key: str, request: HTTPConnection, in_body: str = "") -> None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    bearer = token.strip() if scheme.lower() == "bearer" else ""
    offered = bearer or request.headers.get("x-goog-api-key") or request.query_params.get("key")
    if not hmac.compare_digest(key.encode(), (offered or in_body).encode()):
        raise ApiError(
            401, "API key not valid. Send it as 'Authorization: Bearer KEY' or as '?key=KEY'."
        )
