"""iQiyi: from a link to the episode's id, and its segments."""

import base64
import hashlib
import math
import re
from collections.abc import Iterator
from functools import partial

import httpx

from tonegate.danmaku.crawlers.fetch import Fetcher, Platform, Video
from tonegate.danmaku.formats import wire
from tonegate.danmaku.formats.comments import Comment, seconds
from tonegate.danmaku.formats.iqiyi import MINUTE_S, NAME, SEGMENT_S
from tonegate.danmaku.formats.saved import parse
from tonegate.runtime.errors import TonegateError

_ALL_EMPTY = "every segment was absent: the video has no danmaku, or iQiyi has moved them"


def _videos(url: httpx.URL, fetcher: Fetcher) -> Iterator[Video]:
    tvid = _tvid(url)
    body = fetcher.get(f"https://pcw-api.iqiyi.com/video/video/baseinfo/{tvid}", empty=(404,))
    info = wire.json_object(body or b"{}").get("data")
    if not isinstance(info, dict) or not (duration_s := seconds(info.get("durationSec"))):
        raise TonegateError("the video does not exist or was deleted")
    if info.get("displayBarrage") is False:
        raise TonegateError("the video's danmaku are closed")
    segments = {
        number: partial(_fetch_segment, tvid, number, duration_s, fetcher)
        for number in range(math.ceil(duration_s / SEGMENT_S))
    }
    yield Video(tvid, str(info.get("name", "")), duration_s, SEGMENT_S, segments, _ALL_EMPTY)


def _tvid(url: httpx.URL) -> str:
    """Every kind of link holds the episode's id, so no request is needed."""
    # The app's share links give it in base64.
    shared = url.params.get("positiveId") or url.params.get("shareId", "")
    try:
        decoded = base64.b64decode(f"{shared}==").decode()
    except ValueError:
        decoded = ""
    for tvid in (url.params.get("tvid", ""), decoded):
        if re.fullmatch("[0-9]+", tvid):
            return str(tvid)
    if not (found := re.search(r"/v_([0-9a-z]+)\.html", url.path)):
        raise TonegateError("give one episode's link (/v_....html), or its share link from the app")
    number = int(found[1], 36) ^ 0x75706971676C
    return str((number + 900_000) * 100 if number < 900_000 else number)


def _fetch_segment(tvid: str, number: int, duration_s: float, fetcher: Fetcher) -> list[Comment]:
    """Five minutes from the current files or, if there are none, from the older one."""
    digits = tvid.zfill(4)[-4:]
    folder = f"https://cmts.iqiyi.com/bullet/{digits[:2]}/{digits[2:]}"
    comments = []
    for minute in range(number * 5, min(number * 5 + 5, math.ceil(duration_s / MINUTE_S))):
        name = f"{tvid}_60_{minute + 1}"
        suffix = hashlib.md5(f"{name}cbzuw1259a".encode(), usedforsecurity=False).hexdigest()[-8:]
        if body := fetcher.get(f"{folder}/{name}_{suffix}.br", empty=(404,)):
            comments += parse(body, ".br").comments
    if not comments and (body := fetcher.get(f"{folder}/{tvid}_300_{number + 1}.z", empty=(404,))):
        return parse(body, ".z").comments
    return comments


PLATFORM = Platform(
    NAME, ("iqiyi.com", "iqiyi.cn", "iq.com"), ("qy.net",), "https://www.iqiyi.com/", _videos
)
