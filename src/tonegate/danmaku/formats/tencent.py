"""Tencent Video: an index, then JSON segments of half a minute."""

import re
from collections import Counter
from typing import Any

from tonegate.danmaku.formats import wire
from tonegate.danmaku.formats.comments import Recording, make_comments, seconds

NAME = "tencent"
SEGMENT_S = 30

_FLOOD_COPIES = 10
_FLOOD_PERIOD_S = 600


def parse_json(reply: dict[str, Any]) -> Recording:
    """A segment, or the index, which has no comments but tells the video's length."""
    if "segment_index" in reply and "barrage_list" not in reply:
        duration_s = max(segment_names(reply), default=-SEGMENT_S) + SEGMENT_S
        return Recording(NAME, [], duration_s=duration_s, segment_s=SEGMENT_S, covered=[])
    if not isinstance(reply.get("barrage_list", ""), list | None):
        raise wire.Unreadable("its JSON has no 'barrage_list', so it is not a Tencent segment")
    rows = [
        row
        for row in reply["barrage_list"] or []
        if isinstance(row, dict) and row.get("id") and row.get("content") and "time_offset" in row
    ]
    comments = make_comments(
        (str(row["id"]), seconds(row["time_offset"], 1000), str(row["content"]), sender)
        for row, sender in zip(rows, _senders(rows), strict=True)
    )
    return Recording.of_segment(NAME, comments, SEGMENT_S)


def _senders(rows: list[dict[str, Any]]) -> list[str]:
    """Tencent names no senders, so many copies of a text sent within minutes count as one's."""
    bursts = []
    for row in rows:
        sent = re.fullmatch("[1-9][0-9]{0,15}", str(row.get("create_time")))
        bursts.append(f"{int(sent[0]) // _FLOOD_PERIOD_S} {row['content']}" if sent else "")
    copies = Counter(bursts)
    return [
        str(row.get("vuid") or (burst if copies[burst] >= _FLOOD_COPIES else ""))
        for row, burst in zip(rows, bursts, strict=True)
    ]


def segment_names(index: dict[str, Any]) -> dict[float, str]:
    """By start, in seconds."""
    entries = index.get("segment_index") or {}
    if not isinstance(entries, dict):
        raise wire.Unreadable("its index of segments is damaged")
    names = {}
    for start, entry in entries.items():
        start_s = seconds(start, 1000)
        name = str(entry.get("segment_name") or "") if isinstance(entry, dict) else ""
        if start_s is None or not re.fullmatch(r"\w+(/\w+)*", name):
            raise wire.Unreadable("its index of segments is damaged")
        names[start_s] = name
    return dict(sorted(names.items()))
