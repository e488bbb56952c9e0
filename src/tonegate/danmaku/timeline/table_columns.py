"""Finds a table's time, sender and video columns by their names and by what they hold."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from tonegate.danmaku.formats.comments import Recording, make_comments
from tonegate.danmaku.timeline.options import Options
from tonegate.danmaku.timeline.phrases import Phrases
from tonegate.danmaku.timeline.table_times import holds_dates, name_and_unit, read_times
from tonegate.runtime.errors import TonegateError
from tonegate.tables.columns import find_text_column, require_column

# Names are matched whole, in lower case and without spaces, marks or a unit.
_IN_VIDEO = re.compile(
    r"(video|play(back)?|show|appear(ance)?|dm|danmaku|danmu)(time|timestamp|offset|position)"
    r"|progress|time(offset|point|code|invideo)|vpos|stime"
    r"|([弹彈]幕)?(在?(视频|影片)[内中]?的?|播放)?(出[现現])?的?(时间点|時間點|进度|秒数)"
    r"|([弹彈]幕|在?(视频|影片)[内中]?的?|播放|出[现現])+(时间|時間)|(视频|播放)位置"
)
_SOME_TIME = re.compile("time|timestamp|offset|时间|時間|时间戳|时刻")
_NOT_IN_VIDEO = re.compile("sen[dt]|creat|post|date|ctime|duration|length|发送|發送|发布|创建|时长")
_SENDER = re.compile(
    r"([弹彈]幕)?(sender|user|author|viewer|[发發][送布言][者人]|用[户戶]|作者|观众)"
    r"(u?id|mid|(nick)?name|名称?|昵称|[账帐]号|标识)?(hash|哈希值?)?"
    r"|v?uid|mid|[um]idhash|uhash|uname|nick(name)?|昵称|暱稱"
)
_VIDEO = re.compile(
    r"(video|episode|ep|season|视频|剧集)(id|no|num(ber)?|name|title|名称?|标题|编号)?"
    r"|bv(id|号)?|av号|[ac]id|t?vid|剧名|[集期季][数數号]?|第几集|分[p集]"
)
_ANONYMOUS = r"(?i)|0|-|n/?a|nan|null|none|unknown|anonymous|guest|匿名(用户)?|游客|未知|.?\*\*+"
# Bahamut's export counts tenths of a second, under the plain name `time`.
_BAHAMUT = {"sn", "time", "userid"}


class NoSuchColumn(TonegateError):
    """The table has no text or no time, so it may not be danmaku at all."""


def table_videos(
    table: pd.DataFrame, file: Path, options: Options
) -> tuple[list[Recording], dict[str, str | None]]:
    """The table's videos, and the columns and the unit that they were read by."""
    say = Phrases(options.lang)
    try:
        text = find_text_column(table, options.text_column)
        time = options.time_column and require_column(table.columns, options.time_column)
    except TonegateError as error:
        raise NoSuchColumn(error) from error
    unit = options.time_unit or ("ds" if set(table.columns) >= _BAHAMUT else None)
    time = time or _time_column(table, say)
    may_be_clock = not (options.time_column or options.time_unit) and _rank(time) < 2
    times, unit = read_times(table[time], unit, may_be_clock, say)
    senders = {
        name: _senders(table[name]) for name in _named(table, options.sender_column, _SENDER)
    }
    # An id tells more people apart than a name does.
    sender = max(senders, key=lambda name: senders[name].nunique(), default=None)
    video_columns = _video_columns(table, options.video_column)
    rows = defaultdict(list)
    for time_s, comment, who, *names in zip(
        times,
        table[text].tolist(),
        senders[sender].tolist() if sender else [""] * len(table),
        *(table[name].str.strip().tolist() for name in video_columns),
        strict=True,
    ):
        if comment.strip() or time_s is not None:
            rows[" ".join(names).strip() or file.stem].append(("", time_s, comment, who))
    videos = [
        Recording("table", make_comments(own), name, files=[file]) for name, own in rows.items()
    ]
    return videos, {
        "text_column": text,
        "time_column": time,
        "time_unit": unit,
        "sender_column": sender,
        "video_column": " + ".join(video_columns) or None,
    }


def _rank(column: str) -> int:
    """2 if the name says that this is the time in the video, 1 if it may be, and otherwise 0."""
    name, unit = name_and_unit(column)
    if _NOT_IN_VIDEO.search(name):
        return 0
    if unit or _IN_VIDEO.fullmatch(name):
        return 2
    return 1 if _SOME_TIME.fullmatch(name) else 0


def _time_column(table: pd.DataFrame, say: Phrases) -> str:
    candidates: list[str] = [name for name in table.columns if _rank(name)]
    if not candidates:
        columns = ", ".join(name[:40] for name in table.columns[:30])
        raise NoSuchColumn(say("no time column", columns=columns))
    # Whatever its name, a column of dates says when comments were sent.
    candidates = [name for name in candidates if not holds_dates(table[name])] or candidates
    best = [name for name in candidates if _rank(name) == max(map(_rank, candidates))]
    if len(best) > 1 and not _agree(table, best, say):
        raise TonegateError(say("two time columns", columns=", ".join(f"'{n}'" for n in best)))
    return best[0]


def _agree(table: pd.DataFrame, columns: list[str], say: Phrases) -> bool:
    """Exports often give one time twice, such as 61500 and 1:01."""
    try:
        times = np.array([read_times(table[name], None, False, say)[0] for name in columns], float)
    except TonegateError:
        return False
    return bool(np.allclose(times, times[0], rtol=0, atol=1, equal_nan=True))


def _named(table: pd.DataFrame, chosen: str | None, pattern: re.Pattern[str]) -> list[str]:
    if chosen:
        return [] if chosen == "none" else [require_column(table.columns, chosen)]
    return [name for name in table.columns if pattern.fullmatch(name_and_unit(name)[0])]


def _senders(column: "pd.Series[str]") -> "pd.Series[str]":
    cells = column.str.strip()
    return cells.mask(cells.str.fullmatch(_ANONYMOUS), "")


def _video_columns(table: pd.DataFrame, chosen: str | None) -> list[str]:
    """The columns that together tell videos apart, such as a show and its episode."""
    columns: list[str] = []
    found = 0
    for name in _named(table, chosen, _VIDEO):
        count = len(table[[*columns, name]].drop_duplicates())
        # In some tools `cid` is the comment's id, not the video's.
        if count > found and (chosen or name.lower() != "cid" or count <= len(table) / 2):
            columns.append(name)
            found = count
    return columns
