"""dandanplay's JSON, which many players and danmaku servers also write."""

from typing import Any

from tonegate.danmaku.formats import wire
from tonegate.danmaku.formats.comments import Recording, make_comments, seconds

NAME = "dandanplay"


def parse_json(reply: dict[str, Any]) -> Recording:
    """`p` is seconds, mode, colour and sender; `m` is the text."""
    try:
        fields = [(row.get("cid"), row["p"].split(","), row["m"]) for row in reply["comments"]]
    except (AttributeError, KeyError, TypeError) as error:
        raise wire.Unreadable("its 'comments' do not all have dandanplay's 'p' and 'm'") from error
    comments = make_comments(
        (str(id_ or ""), seconds(p[0]), str(text or ""), p[-1].strip() if len(p) > 3 else "")
        for id_, p, text in fields
    )
    return Recording(NAME, comments)
