"""iQiyi: Brotli protobuf segments of a minute, or older zlib XML ones of five."""

import re

from tonegate.common.text import decode
from tonegate.danmaku.formats import markup, wire
from tonegate.danmaku.formats.comments import Recording, make_comments, seconds

NAME = "iqiyi"
PROTOBUF_START = b"\n\x06A00000"
MINUTE_S, SEGMENT_S = 60, 300

_SUCCESS = "A00000"
_parse_reply = wire.protobuf_parser(
    Reply={1: ("status", "bytes"), 6: ("groups", "Group")},
    Group={1: ("second", "bytes"), 2: ("comments", "Comment")},
    Comment={1: ("id", "bytes"), 2: ("content", "bytes"), 6: ("second", "bytes")},
)


def parse_brotli(data: bytes) -> Recording:
    """Also takes the file as a browser saves it, already decompressed."""
    plain = data if data.startswith((PROTOBUF_START, b"<?xml", b"<danmu")) else wire.unbrotli(data)
    if plain.startswith((b"<", b"\xef\xbb\xbf<")):
        return parse_xml(decode(plain), MINUTE_S)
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
    return Recording.of_segment(NAME, comments, MINUTE_S)


def parse_xml(xml: str, segment_s: int = SEGMENT_S) -> Recording:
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
