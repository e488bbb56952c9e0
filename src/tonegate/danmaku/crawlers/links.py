"""Finds the platform and the address in what people paste."""

import re

import httpx

from tonegate.danmaku.crawlers import bilibili, iqiyi, tencent
from tonegate.danmaku.crawlers.fetch import Platform
from tonegate.runtime.errors import TonegateError

PLATFORMS = (bilibili.PLATFORM, iqiyi.PLATFORM, tencent.PLATFORM)

# The apps' share buttons put a title before the link, and sometimes words after it.
_ADDRESS = re.compile(r"https?://[!#-;=?-~]+|^(?:[\w-]+\.)+(?:com|cn|tv|net)/[!#-~]+", re.I)


def is_link(text: str) -> bool:
    return _address(text) is not None


def parse_link(text: str) -> tuple[Platform, httpx.URL]:
    try:
        url = httpx.URL(_address(text) or "")
        return next(platform for platform in PLATFORMS if platform.owns(url)), url
    except (httpx.InvalidURL, ValueError, StopIteration):
        raise TonegateError(
            f"'{text}' is not a link to a video on Bilibili, iQiyi or Tencent Video."
        ) from None


def _address(text: str) -> str | None:
    text = text.strip()
    if re.fullmatch(rf"(?:{bilibili.VIDEO_ID})(?:\?p=\d+)?", text):
        return f"https://www.bilibili.com/video/{text}"
    # Three digits or more, so that a mistyped folder such as ep1 is not sent to Bilibili.
    if re.fullmatch("(?:ep|ss|md)[1-9][0-9]{2,}", text):
        return f"https://www.bilibili.com/bangumi/play/{text}"
    if not (found := _ADDRESS.search(text)):
        return None
    address = found[0].rstrip(".,;)]'")
    return address if re.match("https?://", address, re.I) else f"https://{address}"
