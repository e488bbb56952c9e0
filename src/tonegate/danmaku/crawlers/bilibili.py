"""Bilibili: from a link to its parts or episodes, and their segments."""

import math
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import httpx

from tonegate.danmaku.crawlers.fetch import Fetcher, Platform, Refused, Video
from tonegate.danmaku.formats import wire
from tonegate.danmaku.formats.bilibili import NAME, SEGMENT_S, parse_segment
from tonegate.danmaku.formats.comments import Comment, seconds
from tonegate.danmaku.formats.saved import parse
from tonegate.runtime.errors import TonegateError

VIDEO_ID = r"(?:BV|bv)1[0-9A-Za-z]{9}|(?:av|AV)[0-9]+"

_API = "https://api.bilibili.com"
_VIEW = "/x/web-interface/wbi/view"
_REFUSAL_CODES = (-352, -401, -412, -509, -799)
_SHORT_LINK_HOSTS = ("b23.tv", "bili2233.cn")
_FAULTS = {
    -404: "the video does not exist or was deleted",
    -403: "the video needs a login, which Tonegate does not use",
    62002: "the video is unavailable",
    62012: "only its uploader can see the video",
}


def _videos(url: httpx.URL, fetcher: Fetcher) -> Iterator[Video]:
    if found := re.search(r"/bangumi/(?:play|media)/(ep|ss|md)([0-9]+)", url.path):
        return _episodes(found[1], found[2], fetcher)
    # The embedded player and festival pages name the video in the query.
    in_query = url.params.get("bvid") or f"av{url.params.get('aid', '')}"
    found = re.search(rf"/({VIDEO_ID})(?:[/.]|$)", f"{url.path}/{in_query}")
    if not found:
        raise TonegateError("give the link of a video, an episode or a season")
    prefix, rest = found[1][:2].lower(), found[1][2:]
    query = f"aid={rest}" if prefix == "av" else f"bvid=BV{rest}"
    view = _api(fetcher, f"{_VIEW}?{query}")
    if view.get("forward"):
        view = _api(fetcher, f"{_VIEW}?aid={int(view['forward'])}")
    if found := re.search(r"/bangumi/play/ep([0-9]+)", view.get("redirect_url") or ""):
        return _episodes("ep", found[1], fetcher)
    return _parts(view, url.params.get("p") or url.params.get("page"), fetcher)


def _parts(view: dict[str, Any], wanted: str | None, fetcher: Fetcher) -> Iterator[Video]:
    pages = {str(number): page for number, page in enumerate(view["pages"], 1)}
    if wanted and wanted not in pages:
        raise TonegateError(f"there is no part {wanted}; the video has {len(pages)}")
    for number in [wanted] if wanted else pages:
        page = pages[number]
        title = view["title"] + (f" P{number} {page.get('part', '')}" if len(pages) > 1 else "")
        yield _video(int(page["cid"]), title, seconds(page["duration"]), fetcher)


def _episodes(kind: str, number: str, fetcher: Fetcher) -> Iterator[Video]:
    if kind == "md":
        number = _api(fetcher, f"/pgc/review/user?media_id={number}")["media"]["season_id"]
    key = "ep_id" if kind == "ep" else "season_id"
    season = _api(fetcher, f"/pgc/view/web/season?{key}={int(number)}")
    episodes = season["episodes"]
    if kind == "ep":
        extras = [extra for section in season.get("section") or [] for extra in section["episodes"]]
        episodes = [episode for episode in episodes + extras if episode["id"] == int(number)][:1]
    if not episodes:
        raise TonegateError("the season lists no such episode")
    for episode in episodes:
        names = (season.get("title"), episode.get("title"), episode.get("long_title"))
        title = " ".join(filter(None, names))
        yield _video(int(episode["cid"]), title, seconds(episode["duration"], 1000), fetcher)


def _video(cid: int, title: str, duration_s: float | None, fetcher: Fetcher) -> Video:
    if not duration_s:
        raise TonegateError("the platform gives no length for the video")

    def fetch(number: int) -> list[Comment]:
        if number >= 0:
            query = f"type=1&oid={cid}&segment_index={number + 1}"
            body = fetcher.get(f"{_API}/x/v2/dm/web/seg.so?{query}", empty=(304,))
        else:
            body = fetcher.get(f"https://comment.bilibili.com/{cid}.xml", empty=(304, 404))
        if body.startswith(b'{"'):
            _payload(body)
            raise wire.Unreadable("it holds no comments")
        return (parse(body, ".xml") if body and number < 0 else parse_segment(body)).comments

    # Without a login, the segments and the XML file (-1) each hold comments that the other lacks.
    numbers = [*range(math.ceil(duration_s / SEGMENT_S)), -1]
    return Video(str(cid), title, duration_s, SEGMENT_S, {n: partial(fetch, n) for n in numbers})


def _api(fetcher: Fetcher, path: str) -> Any:
    return _payload(fetcher.get(_API + path))


def _payload(body: bytes) -> Any:
    reply = wire.json_object(body)
    code: Any = reply.get("code")
    if code in _REFUSAL_CODES:
        raise Refused(f"code {code}")
    if code != 0:
        raise TonegateError(_FAULTS.get(code, f"the platform answered with code {code}"))
    return reply.get("data") or reply.get("result")


PLATFORM = Platform(
    NAME, ("bilibili.com",), _SHORT_LINK_HOSTS, "https://www.bilibili.com/", _videos
)
