"""The HTTP client of downloads and crawls, which follows the environment's proxy settings."""

import os
from importlib.metadata import version
from urllib.request import getproxies

import httpx

from tonegate.runtime.errors import TonegateError

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


def skip_proxies_for_loopback(*own_hosts: str) -> None:
    """For every library in this process and its children. A proxy's loopback is not ours."""
    proxies = getproxies()
    skipped = proxies.pop("no", "")
    if not proxies or skipped == "*":
        return
    hosts = dict.fromkeys([*skipped.split(","), *LOOPBACK_NAMES, *own_hosts])
    os.environ["NO_PROXY"] = os.environ["no_proxy"] = ",".join(filter(None, hosts))
    # Once that variable is set, Python no longer asks macOS or Windows for their own proxies.
    for scheme, address in proxies.items():
        os.environ.setdefault(f"{scheme}_proxy", address)


def http_client() -> httpx.Client:
    try:
        # Some hosts, Zenodo among them, refuse the HTTP libraries' own names.
        return httpx.Client(headers={"User-Agent": f"Tonegate/{version('tonegate')}"})
    # What httpx raises for an address that it cannot read.
    except (ValueError, httpx.InvalidURL) as error:
        raise TonegateError(
            "The proxy in ALL_PROXY, HTTPS_PROXY or HTTP_PROXY cannot be used. "
            "Give its http:// address, or unset the variable."
        ) from error
