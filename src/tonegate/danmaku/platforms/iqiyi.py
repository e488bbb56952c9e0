"""iQiyi: Brotli protobuf segments of a minute, or older zlib XML ones of five."""

import hashlib
import math
import re
from collections.abc import Iterator
from functools import partial

import httpx

from tonegate.danmaku.platforms import markup, wire
from tonegate.danmaku.platforms.comments import Comment, Recording, make_comments, seconds
from tonegate.danmaku.platforms.fetch import Fetcher, Platform, Video
from tonegate.runtime.errors import TonegateError

NAME = "iqiyi"
PROTOBUF_START = b"\n\x06A00000"

_MINUTE_S, _SEGMENT_S = 60, 300
_SUCCESS = "A00000"
_ALL_EMPTY = "every segment was absent: the video has no danmaku, or iQiyi has moved them"
_parse_reply = wire.protobuf_parser(
    Reply={1: ("status", "bytes"), 6: ("groups", "Group")},
    Group={1: ("second", "bytes"), 2: ("comments", "Comment")},
    Comment={1: ("id", "bytes"), 2: ("content", "bytes"), 6: ("second", "bytes")},
)


def parse_brotli(data: bytes) -> Recording:
    """Also takes the file as a browser saves it, already decompressed."""
    plain = data if data.startswith((PROTOBUF_START, b"<?xml", b"<danmu")) else wire.unbrotli(data)
    if plain.startswith((b"<", b"\xef\xbb\xbf<")):
        return parse_xml(wire.decode(plain), _MINUTE_S)
    reply = _parse_reply(plain)
    _check_status(wire.field_text(reply.status), bool(reply.groups))
    comments = make_comments(
        (
            wire.field_text(row.id),
            seconds(wire.field_text(row.second or group.second)),
            markup.unescape(wire.field_text(row.content)),
            "",
        )
        for group in reply.groups
        for row in group.comments
    )
    return Recording.of_segment(NAME, comments, _MINUTE_S)


def parse_xml(xml: str, segment_s: int = _SEGMENT_S) -> Recording:
    child = markup.child_text
    comments = make_comments(
        # Not `udid`: hundreds of people share one.
        (child(row, "contentId"), seconds(child(row, "showTime")), _text(row), child(row, "uid"))
        for _, row in markup.elements(xml, "bulletInfo")
    )
    _check_status(child(xml[:1024], "code"), bool(comments))
    recording = Recording.of_segment(NAME, comments, segment_s)
    recording.duration_s = seconds(child(xml[-1024:], "duration")) or 0
    return recording


def _text(row: str) -> str:
    """Stops at the next field too: with a closing tag lost, sender details would pass for text."""
    contents = next(markup.elements(row, "content"), ("", ""))[1]
    return markup.unescape(re.split("<(?:parentId|showTime|userInfo)>", contents)[0])


def _check_status(status: str, has_comments: bool) -> None:
    if status not in ("", _SUCCESS) and not has_comments:
        raise wire.Unreadable(f"it holds the error code {status[:20]} and no comments")


def _videos(url: httpx.URL, fetcher: Fetcher) -> Iterator[Video]:
    tvid = _tvid(url, fetcher)
    body = fetcher.get(f"https://pcw-api.iqiyi.com/video/video/baseinfo/{tvid}", empty=(404,))
    info = wire.json_object(body or b"{}").get("data")
    if not isinstance(info, dict) or not (duration_s := seconds(info.get("durationSec"))):
        raise TonegateError("the video does not exist or was deleted")
    if info.get("displayBarrage") is False:
        raise TonegateError("the video's danmaku are closed")
    segments = {
        number: partial(_fetch_segment, tvid, number, duration_s, fetcher)
        for number in range(math.ceil(duration_s / _SEGMENT_S))
    }
    yield Video(tvid, str(info.get("name", "")), duration_s, _SEGMENT_S, segments, _ALL_EMPTY)


def _tvid(url: httpx.URL, fetcher: Fetcher) -> str:
    if re.fullmatch("[0-9]+", tvid := url.params.get("tvid", "")):
        return str(tvid)
    if not (found := re.search(r"/v_([0-9a-z]+)\.html", url.path)):
        raise TonegateError("give the link of one episode, which has the form /v_....html")
    query = "platformId=3&modeCode=intl&langCode=sg"
    body = fetcher.get(f"https://pcw-api.iq.com/api/decode/{found[1]}?{query}", empty=(404,))
    tvid = str(wire.json_object(body or b"{}").get("data"))
    if re.fullmatch("[1-9][0-9]*", tvid):
        return tvid
    # The international service may not know a mainland video; the link itself encodes the id.
    number = int(found[1], 36) ^ 0x75706971676C
    return str((number + 900_000) * 100 if number < 900_000 else number)


def _fetch_segment(tvid: str, number: int, duration_s: float, fetcher: Fetcher) -> list[Comment]:
    """Five minutes from the current files or, if there are none, from the older one."""
    digits = tvid.zfill(4)[-4:]
    folder = f"https://cmts.iqiyi.com/bullet/{digits[:2]}/{digits[2:]}"
    comments = []
    for minute in range(number * 5, min(number * 5 + 5, math.ceil(duration_s / _MINUTE_S))):
        name = f"{tvid}_60_{minute + 1}"
        suffix = hashlib.md5(f"{name}cbzuw1259a".encode(), usedforsecurity=False).hexdigest()[-8:]
        if body := fetcher.get(f"{folder}/{name}_{suffix}.br", empty=(404,)):
            comments += parse_brotli(body).comments
    if not comments and (body := fetcher.get(f"{folder}/{tvid}_300_{number + 1}.z", empty=(404,))):
        return parse_xml(wire.decode(body if body[:1] == b"<" else wire.inflate(body))).comments
    return comments


PLATFORM = Platform(NAME, ("iqiyi.com", "iq.com"), ("qy.net",), "https://www.iqiyi.com/", _videos)
