"""Tencent Video: from a link to the episode's index, and its segments."""

import re
from collections.abc import Iterator
from functools import partial

import httpx

from tonegate.danmaku.crawlers.fetch import Fetcher, Platform, Video
from tonegate.danmaku.formats import wire
from tonegate.danmaku.formats.comments import Comment, seconds
from tonegate.danmaku.formats.tencent import NAME, SEGMENT_S, parse_json, segment_names
from tonegate.runtime.errors import TonegateError

_API = "https://dm.video.qq.com/barrage"


def _videos(url: httpx.URL, fetcher: Fetcher) -> Iterator[Video]:
    in_path = re.search(r"/x/(?:page|cover/\w+)/(\w+)\.html", url.path)
    vid = url.params.get("vid") or (in_path[1] if in_path else "")
    if not re.fullmatch("[0-9A-Za-z]+", vid):
        raise TonegateError("give the link of one episode, not of the series' page")
    index = wire.json_object(fetcher.get(f"{_API}/base/{vid}", empty=(404,)) or b"{}")
    names = segment_names(index)
    segment_s = seconds(index.get("segment_span", SEGMENT_S * 1000), 1000)
    if not names or not segment_s:
        raise TonegateError("the video has no danmaku, or does not exist")

    def fetch(name: str) -> list[Comment]:
        return parse_json(wire.json_object(fetcher.get(f"{_API}/segment/{vid}/{name}"))).comments

    segments = {round(start / segment_s): partial(fetch, name) for start, name in names.items()}
    yield Video(vid, "", max(names) + segment_s, segment_s, segments)


PLATFORM = Platform(NAME, ("v.qq.com", "video.qq.com"), (), "https://v.qq.com/", _videos)
