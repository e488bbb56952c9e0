"""Tencent Video: an index, then JSON segments of half a minute."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import httpx

from tonegate.danmaku.platforms import wire
from tonegate.danmaku.platforms.comments import Comment, Recording, make_comments, seconds
from tonegate.danmaku.platforms.fetch import Fetcher, Platform, Video
from tonegate.runtime.errors import TonegateError

NAME = "tencent"

_API = "https://dm.video.qq.com/barrage"
_SEGMENT_S = 30
_FLOOD_COPIES = 10
_FLOOD_PERIOD_S = 600


def parse_json(reply: dict[str, Any]) -> Recording:
    """A segment, or the index, which has no comments but tells the video's length."""
    if "segment_index" in reply and "barrage_list" not in reply:
        duration_s = max(_segment_names(reply), default=-_SEGMENT_S) + _SEGMENT_S
        return Recording(NAME, [], duration_s=duration_s, segment_s=_SEGMENT_S, covered=[])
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
    return Recording.of_segment(NAME, comments, _SEGMENT_S)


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


def _segment_names(index: dict[str, Any]) -> dict[float, str]:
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


def _videos(url: httpx.URL, fetcher: Fetcher) -> Iterator[Video]:
    in_path = re.search(r"/x/(?:page|cover/\w+)/(\w+)\.html", url.path)
    vid = url.params.get("vid") or (in_path[1] if in_path else "")
    if not re.fullmatch("[0-9A-Za-z]+", vid):
        raise TonegateError("give the link of one episode, not of the series' page")
    index = wire.json_object(fetcher.get(f"{_API}/base/{vid}", empty=(404,)) or b"{}")
    names = _segment_names(index)
    segment_s = seconds(index.get("segment_span", _SEGMENT_S * 1000), 1000)
    if not names or not segment_s:
        raise TonegateError("the video has no danmaku, or does not exist")

    def fetch(name: str) -> list[Comment]:
        return parse_json(wire.json_object(fetcher.get(f"{_API}/segment/{vid}/{name}"))).comments

    segments = {round(start / segment_s): partial(fetch, name) for start, name in names.items()}
    yield Video(vid, "", max(names) + segment_s, segment_s, segments)


PLATFORM = Platform(NAME, ("v.qq.com", "video.qq.com"), (), "https://v.qq.com/", _videos)
