"""Bilibili: protobuf segments of six minutes, and one XML file a video."""

import math
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import httpx

from tonegate.danmaku.platforms import markup, wire
from tonegate.danmaku.platforms.comments import Comment, Recording, make_comments, seconds
from tonegate.danmaku.platforms.fetch import Fetcher, Platform, Refused, Video
from tonegate.runtime.errors import TonegateError

NAME = "bilibili"
VIDEO_ID = r"(?:BV|bv)1[0-9A-Za-z]{9}|(?:av|AV)[0-9]+"

_API = "https://api.bilibili.com"
_SEGMENT_S = 360
_POSITIONED, _SCRIPTS = "7", ("8", "9")
_CLOSED = "the video's danmaku are closed"
_REFUSAL_CODES = (-352, -412, -509, -799)
_FAULTS = {
    -404: "the video does not exist or was deleted",
    -403: "the video needs a login, which Tonegate does not use",
    62002: "the video is unavailable",
    62012: "only its uploader can see the video",
}
_P_ATTRIBUTE = re.compile(r"""\sp\s*=\s*["']([^"']*)""")
_POSITIONED_TEXT = re.compile(r'\s*\[(?:\s*+(?:"[^"]*"|[^,"]*)\s*+,){4}\s*("(?:[^"\\]|\\.)*+")')
_parse_reply = wire.protobuf_parser(
    Reply={1: ("comments", "Comment"), 2: ("state", "int64")},
    Comment={
        1: ("id", "int64"),
        2: ("progress", "int64"),
        3: ("mode", "int64"),
        6: ("sender", "bytes"),
        7: ("content", "bytes"),
    },
)


def parse_segment(data: bytes) -> Recording:
    reply = _parse_reply(data)
    if reply.state == 1 and not reply.comments:
        raise TonegateError(_CLOSED)
    comments = make_comments(
        (
            str(row.id),
            seconds(row.progress, 1000),
            _visible_text(wire.field_text(row.content), str(row.mode)),
            wire.field_text(row.sender).lstrip("0"),
        )
        for row in reply.comments
    )
    return Recording.of_segment(NAME, comments, _SEGMENT_S)


def parse_xml(xml: str) -> Recording:
    # One app's files start each row with the id, and give the time in milliseconds.
    from_app = re.match(r"""\s*<\?xml\s+version\s*=\s*["']2\.0""", xml)
    rows = []
    for attributes, contents in markup.elements(xml, "d"):
        found = _P_ATTRIBUTE.search(attributes)
        p = [value.strip() for value in (found[1] if found else "").split(",")] + [""] * 9
        if from_app:
            row_id, time_s, mode, sender = p[0], seconds(p[2], 1000), p[3], p[8]
        else:
            row_id, time_s, mode, sender = p[7], seconds(p[0]), p[1], p[6]
        text = _visible_text(markup.unescape(contents), mode)
        rows.append((row_id, time_s, text, sender.lstrip("0")))
    if not rows and markup.child_text(xml, "state") == "1":
        raise TonegateError(_CLOSED)
    return Recording(NAME, make_comments(rows))


def _visible_text(content: str, mode: str) -> str:
    if mode in _SCRIPTS:
        return ""
    if mode == _POSITIONED and content.lstrip().startswith("["):
        # The fifth item of a JSON array, of which the rest is often malformed.
        found = _POSITIONED_TEXT.match(re.sub(r"[\x00-\x1f]", " ", content))
        try:
            content = wire.json_object(f'{{"text":{found[1]}}}')["text"] if found else ""
        except wire.Unreadable:
            return ""
    return content.replace("/n", " ") if mode == _POSITIONED else content


def _videos(url: httpx.URL, fetcher: Fetcher) -> Iterator[Video]:
    if found := re.search(r"/bangumi/(?:play|media)/(ep|ss|md)([0-9]+)", url.path):
        return _episodes(found[1], found[2], fetcher)
    found = re.search(rf"/({VIDEO_ID})(?:[/.]|$)", f"/{url.params.get('bvid', '')}/{url.path}")
    if not found:
        raise TonegateError("give the link of a video, an episode or a season")
    prefix, rest = found[1][:2].lower(), found[1][2:]
    query = f"aid={rest}" if prefix == "av" else f"bvid=BV{rest}"
    view = _api(fetcher, f"/x/web-interface/view?{query}")
    if view.get("forward"):
        view = _api(fetcher, f"/x/web-interface/view?aid={int(view['forward'])}")
    if found := re.search(r"/bangumi/play/ep([0-9]+)", view.get("redirect_url") or ""):
        return _episodes("ep", found[1], fetcher)
    return _parts(view, url.params.get("p"), fetcher)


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
        if number >= 0 or not body:
            return parse_segment(body).comments
        plain = body if body.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<") else wire.inflate(body)
        return parse_xml(wire.decode(plain)).comments

    # Without a login, the segments and the XML file (-1) each hold comments that the other lacks.
    numbers = [*range(math.ceil(duration_s / _SEGMENT_S)), -1]
    return Video(str(cid), title, duration_s, _SEGMENT_S, {n: partial(fetch, n) for n in numbers})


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


PLATFORM = Platform(NAME, ("bilibili.com",), ("b23.tv",), "https://www.bilibili.com/", _videos)
