"""Bilibili: protobuf segments of six minutes, and one XML file a video."""

import re

from tonegate.danmaku.formats import markup, wire
from tonegate.danmaku.formats.comments import Recording, make_comments, seconds
from tonegate.runtime.errors import TonegateError

NAME = "bilibili"
SEGMENT_S = 360

_POSITIONED, _SCRIPTS = "7", ("8", "9")
_CLOSED = "the video's danmaku are closed"
# The site fills its XML to 1.2 times `maxlimit`. A file with more was merged by some tool.
_MOST_OVER_LIMIT = 1.2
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
    return Recording.of_segment(NAME, comments, SEGMENT_S)


def parse_xml(xml: str) -> Recording:
    # One app's files start each row with the id, and give the time in milliseconds.
    from_app = re.match(r"""\s*<\?xml\s+version\s*=\s*["']2\.0""", xml)
    rows = []
    for attributes, contents in markup.elements(xml, "d"):
        p = [value.strip() for value in markup.attribute(attributes, "p").split(",")] + [""] * 9
        if from_app:
            row_id, time_s, mode, sender = p[0], seconds(p[2], 1000), p[3], p[8]
        else:
            row_id, time_s, mode, sender = p[7], seconds(p[0]), p[1], p[6]
        text = _visible_text(markup.unescape(contents), mode)
        rows.append((row_id, time_s, text, sender.lstrip("0")))
    if not rows and markup.child_text(xml, "state") == "1":
        raise TonegateError(_CLOSED)
    ordinary = len(rows)
    # Recorders of live streams add paid messages ("Super Chat").
    for attributes, contents in markup.elements(xml, "sc") if "<sc " in xml else ():
        sent_at, sender = (markup.attribute(attributes, name) for name in ("ts", "uid"))
        rows.append(("", seconds(sent_at), markup.unescape(contents), sender))
    comments = make_comments(rows)
    comments[ordinary:] = [comment._replace(paid=True) for comment in comments[ordinary:]]
    limit = markup.child_text(xml[:1024], "maxlimit")
    is_full = limit.isdecimal() and 0 < int(limit) <= ordinary <= _MOST_OVER_LIMIT * int(limit)
    return Recording(NAME, comments, caveats=["capped"] if is_full else [])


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
