"""Shares with intervals, and the table that sets videos and platforms side by side."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from tonegate.danmaku.timeline.audience import REACTIONS, SENTIMENTS

ALL_VIDEOS = "(all videos)"

_Z = 1.96


def shares(voices: Mapping[str, float]) -> dict[str, float | None]:
    """Each name's share, and its 95% Wilson interval as `_low` and `_high`."""
    total = sum(voices.values())
    result: dict[str, float | None] = {}
    for name, count in voices.items():
        values: Sequence[float | None] = [None] * 3
        if total:
            spread = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4)
            low, high = ((count + _Z**2 / 2 + side) / (total + _Z**2) for side in (-spread, spread))
            values = [round(abs(value), 4) for value in (count / total, low, high)]
        result.update(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))
    return result


def compare(videos: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """A row a video, by platform; a platform with several videos gets a total."""
    rows = []
    for platform in dict.fromkeys(video["platform"] for video in videos):
        own = [video for video in videos if video["platform"] == platform]
        rows += [_row(platform, video["video"], video["title"], [video]) for video in own]
        if len(own) > 1:
            rows.append(_row(platform, ALL_VIDEOS, "", own))
    return rows


def _row(
    platform: str, video: str, title: str, videos: Sequence[Mapping[str, Any]]
) -> dict[str, Any]:
    peaks = [peak["sentiment"] for each in videos for peak in each["peaks"]]
    return {
        "platform": platform,
        "video": video,
        "title": title,
        "comments": sum(each["comments"] for each in videos),
        **shares({name: sum(each["reactions"][name] for each in videos) for name in REACTIONS}),
        **shares({name: sum(each["voices"][name] for each in videos) for name in SENTIMENTS}),
        "positive_peaks": peaks.count("positive"),
        "negative_peaks": peaks.count("negative"),
        "moved_peaks": peaks.count("moved"),
        "missing_segments": sum(len(each["missing_segments"]) for each in videos),
    }
