"""Polite HTTP: paced, anonymous, confined to one platform's hosts, and stopped by a refusal."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import httpx

from tonegate.danmaku.formats import wire
from tonegate.danmaku.formats.comments import Comment
from tonegate.runtime.errors import TonegateError

PAUSE_S = 0.5
BACK_OFF_S = (1.0, 4.0, 16.0)

_REPLY_DEADLINE_S = 120
_MAX_WAIT_S = 60
_MAX_REDIRECTS = 5
_REFUSALS = (401, 403, 412, 418, 429, 451)


class Refused(TonegateError):
    def __init__(self, sign: str) -> None:
        super().__init__(f"the platform refused the request ({sign}); try again much later")


class Unavailable(TonegateError):
    """A fault that outlasted the retries."""


@dataclass(frozen=True)
class Video:
    """One part or episode. Segment n starts at n * segment_s; a negative n has no fixed place."""

    id: str
    title: str
    duration_s: float
    segment_s: float
    segments: Mapping[int, Callable[[], list[Comment]]]
    if_empty: str = ""  # why finding no comment at all is a fault, where it is one


@dataclass(frozen=True)
class Platform:
    name: str
    domains: tuple[str, ...]
    short_link_hosts: tuple[str, ...]
    home: str
    videos: Callable[[httpx.URL, "Fetcher"], Iterator[Video]]

    def owns(self, url: httpx.URL) -> bool:
        domains = tuple(f".{domain}" for domain in self.domains + self.short_link_hosts)
        plain = url.scheme in ("http", "https") and url.port is None and not url.userinfo
        return plain and f".{url.host}".endswith(domains)


class Fetcher:
    def __init__(self, platform: Platform, client: httpx.Client) -> None:
        self._platform = platform
        self._client = client
        self._next_request = 0.0
        self._headers = {
            "User-Agent": f"Mozilla/5.0 (compatible; {client.headers['User-Agent']})",
            "Referer": platform.home,
            "Accept-Encoding": "gzip, deflate",
        }

    def get(self, address: str, empty: tuple[int, ...] = ()) -> bytes:
        """The reply's body; no bytes if its status is one that means "nothing here"."""
        url = httpx.URL(address)
        for _ in range(_MAX_REDIRECTS):
            reply = self._retrying(url)
            if reply.status_code == 200:
                return reply.content
            if reply.status_code in empty:
                return b""
            url = self._destination(url, reply)
        raise Unavailable(f"{url.host} keeps redirecting")

    def expand(self, url: httpx.URL) -> httpx.URL:
        """Where a short link leads, without loading that page."""
        for _ in range(_MAX_REDIRECTS):
            if url.host not in self._platform.short_link_hosts:
                return url
            url = self._destination(url, self._retrying(url.copy_with(scheme="https")))
        raise Unavailable(f"{url.host} keeps redirecting")

    def _destination(self, url: httpx.URL, reply: httpx.Response) -> httpx.URL:
        if not reply.has_redirect_location:
            raise Unavailable(f"{url.host} answered HTTP {reply.status_code}")
        target = url.join(reply.headers["location"])
        if not self._platform.owns(target):
            raise TonegateError(f"it redirects away from the platform, to '{target.host}'")
        return target

    def _retrying(self, url: httpx.URL) -> httpx.Response:
        for back_off in (*BACK_OFF_S, 0):
            time.sleep(max(0, self._next_request - time.monotonic()))
            wait = max(back_off, PAUSE_S)
            try:
                reply = self._request(url)
                if reply.status_code < 500 and reply.status_code != 408:
                    wait = PAUSE_S
                    return reply
                fault = f"HTTP {reply.status_code}"
                asked = reply.headers.get("retry-after", "")
                wait = max(wait, float(asked) if asked.isdecimal() else 0)
                if wait > _MAX_WAIT_S:
                    raise Refused(f"{fault}, asking for a pause of {asked} s")
            except httpx.TransportError as error:
                fault = str(error) or type(error).__name__
            finally:
                self._next_request = time.monotonic() + wait
        raise Unavailable(f"no usable answer from {url.host} ({fault})")

    def _request(self, url: httpx.URL) -> httpx.Response:
        deadline = time.monotonic() + _REPLY_DEADLINE_S
        with self._client.stream("GET", url, headers=self._headers, timeout=20) as response:
            if response.status_code in _REFUSALS:
                raise Refused(f"HTTP {response.status_code}")
            # Bilibili can refuse with status 200 and no body, which looks like an empty segment.
            if (code := response.headers.get("bili-status-code")) in ("-352", "-401", "-412"):
                raise Refused(f"code {code}")
            if response.status_code != 200:
                return response
            received = bytearray()
            # Raw, because httpx would decompress without a limit.
            for chunk in response.iter_raw():
                received += chunk
                wire.check_size(len(received))
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("the reply is too slow")
        body = bytes(received)
        if body and response.headers.get("content-encoding", "").lower() in ("gzip", "deflate"):
            body = wire.inflate(body)
        if body[:256].lstrip().lower().startswith((b"<!doctype html", b"<html")):
            raise Refused("it sent a web page in place of data")
        return httpx.Response(200, content=body)
