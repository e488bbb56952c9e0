"""The offline page and the terminal's summary. Charts are SVG, so the page runs no script."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tonegate.danmaku.timeline.comparison import ALL_VIDEOS

_PLATFORMS = {
    "bilibili": "Bilibili",
    "iqiyi": "iQiyi",
    "tencent": "Tencent Video",
    "table": "Table",
}
_TICKS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200)


def render_page(report: Mapping[str, Any]) -> str:
    environment = Environment(
        loader=PackageLoader("tonegate.danmaku.timeline"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        clock=clock,
        percent=lambda share: "–" if share is None else f"{share:.0%}",
        number=lambda value: f"{value:,.0f}",
        platform=lambda name: _PLATFORMS.get(name, name),
        axis_top=_axis_top,
        ticks=_ticks,
    )
    return environment.get_template("page.html").render(report, all_videos=ALL_VIDEOS)


def summary_lines(report: Mapping[str, Any]) -> Iterator[str]:
    for video in report["videos"]:
        line = f"{video['title'] or video['video']}: {video['comments']:,} comments"
        if video["shares"]["positive"] is not None:
            line += ", {positive:.0%} positive, {negative:.0%} negative".format(**video["shares"])
        if video["missing_segments"]:
            line += f"; missing segments: {len(video['missing_segments'])}"
        yield line
        for peak in video["peaks"]:
            example = peak["examples"][0]
            yield (
                f"  {clock(peak['start_s']):>7}-{clock(peak['end_s']):<7} {peak['sentiment']}"
                f" {peak['share']:4.0%}  {example['text'][:30]} ({example['count']})"
            )


def clock(time_s: float) -> str:
    minutes, seconds = divmod(int(time_s), 60)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{hours}:{seconds:02}"


def _axis_top(highest: int) -> int:
    """The next round number whose half is whole."""
    unit = 10 ** int(math.log10(max(highest, 1)))
    tops = (int(step * unit) for step in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10))
    return next(top for top in tops if top >= highest and top % 2 == 0)


def _ticks(length_s: int) -> range:
    return range(0, length_s + 1, next(step for step in _TICKS_S if length_s / step <= 12))
