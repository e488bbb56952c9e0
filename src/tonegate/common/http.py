"""The HTTP client of downloads and crawls, which follows the environment's proxy settings."""

import httpx

from tonegate.runtime.errors import TonegateError


def http_client() -> httpx.Client:
    try:
        return httpx.Client()
    # What httpx raises for a SOCKS proxy without its library, and for an address it cannot read.
    except (ImportError, ValueError, httpx.InvalidURL) as error:
        raise TonegateError(
            "The proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY cannot be used. "
            "Give its http:// address, or unset the variable."
        ) from error
