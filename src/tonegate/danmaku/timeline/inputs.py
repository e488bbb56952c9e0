"""Turns files, folders and plain tables into one recording a video."""

import glob
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from tonegate.danmaku.formats.comments import MAX_VIDEO_S, Recording, make_comments, seconds
from tonegate.danmaku.formats.saved import is_danmaku_file
from tonegate.danmaku.formats.videos import read_videos
from tonegate.runtime.errors import TonegateError
from tonegate.tables.columns import describe_header, find_column, find_text_column, require_column
from tonegate.tables.reading import naming, read_table

_SECONDS = ("time_s", "time", "seconds", "second", "time (s)", "showtime", "timestamp", "offset")
_SECONDS_ZH = ("出现时间", "弹幕出现时间", "视频时间", "时间点", "时间", "秒")
_MILLISECONDS = ("time_ms", "time (ms)", "progress", "time_offset", "毫秒")
_SENDERS = ("sender", "user", "uid", "user_id", "midhash", "author", "发送者", "用户", "用户id")
_VIDEOS = ("video", "episode", "视频", "剧集")
_NO_TIME = ("na", "n/a", "#n/a", "nan", "null", "-")
_CLOCK = re.compile(r"(?:([0-9]{1,2}):)?([0-9]{1,4}):([0-5]?[0-9](?:\.[0-9]+)?)")


def input_files(paths: Iterable[Path]) -> list[Path]:
    """Each file that `paths` name, as itself, by its folder or by a pattern."""
    return list(dict.fromkeys(file for path in paths for file in _files(path)))


def read_inputs(
    paths: Iterable[Path],
    text_column: str | None = None,
    time_column: str | None = None,
    max_bytes: int | None = None,
) -> list[Recording]:
    files = input_files(paths)
    saved = dict.fromkeys(filter(is_danmaku_file, files))
    tables = (
        _table_videos(file, text_column, time_column, max_bytes)
        for file in files
        if file not in saved
    )
    return read_videos(saved) + [video for videos in tables for video in videos]


def _files(path: Path) -> list[Path]:
    if path.is_dir():
        files = [file for file in path.rglob("[!.]*") if file.is_file() and is_danmaku_file(file)]
        if not files:
            raise TonegateError(f"The folder {path} holds no crawl and no saved danmaku file.")
        return sorted(files)
    if path.exists():
        return [path]
    # Windows' shells leave *.xml to the program. Brackets are common in names, so stay as typed.
    matches = sorted(glob.glob(str(path).replace("[", "[[]"), recursive=True))  # noqa: PTH207
    if not matches:
        raise TonegateError(f"'{path}' is not a file, a folder or a video's link.")
    return [file for match in matches for file in _files(Path(match))]


def _table_videos(
    path: Path, text_column: str | None, time_column: str | None, max_bytes: int | None
) -> list[Recording]:
    table = read_table(path, text_column, max_bytes=max_bytes)
    with naming(path):
        columns = list(table.columns)
        texts = table[find_text_column(table, text_column)]
        times = _times(table[_time_column(columns, time_column)])
    senders, videos = (
        table[column].str.strip().tolist()
        if (column := _first(columns, names))
        else [""] * len(table)
        for names in (_SENDERS, _VIDEOS)
    )
    by_video: dict[str, list[tuple[str, float | None, str, str]]] = {}
    for time_s, text, sender, video in zip(times, texts.tolist(), senders, videos, strict=True):
        by_video.setdefault(video or path.stem, []).append(("", time_s, text, sender))
    return [Recording("table", make_comments(rows), video) for video, rows in by_video.items()]


def _first(columns: list[str], names: Sequence[str]) -> str | None:
    return next(filter(None, (find_column(columns, name) for name in names)), None)


def _time_column(columns: list[str], wanted: str | None) -> str:
    if wanted:
        return require_column(columns, wanted)
    # A "time" beside a "progress" is when the comment was sent.
    if column := _first(columns, ("time_s", *_MILLISECONDS, *_SECONDS, *_SECONDS_ZH)):
        return column
    raise TonegateError(
        f"Cannot tell which column holds the time in the video. {describe_header(columns)} "
        "Name it with --time-column."
    )


def _times(column: pd.Series) -> list[float | None]:
    per_second = 1000 if _first([str(column.name)], _MILLISECONDS) else 1
    cells = [unicodedata.normalize("NFKC", cell).strip() for cell in column.tolist()]
    cells = ["" if cell.lower() in _NO_TIME else cell for cell in cells]
    with_comma = [cell for cell in cells if "," in cell]
    if with_comma and all(re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", c) for c in with_comma):
        if per_second == 1 and not any("." in cell for cell in cells):
            raise TonegateError(
                f"The time '{with_comma[0]}' may have a decimal comma or a thousands separator. "
                "Save times without commas."
            )
        cells = [cell.replace(",", "") for cell in cells]
    elif with_comma:
        # Beside decimal commas, a point before three digits separates thousands.
        cells = [re.sub(r"(?<=[0-9])\.(?=[0-9]{3}(?:,|$))", "", cell) for cell in cells]
    times = [_position(cell.replace(",", "."), per_second) for cell in cells]
    for row, cell, time_s in zip(column.index, cells, times, strict=True):
        if cell and time_s is None:
            raise TonegateError(
                f"Row {row}: '{cell[:40]}' in column '{column.name}' is not a time in a video. Use "
                f"seconds or h:mm:ss, up to {MAX_VIDEO_S // 3600} hours, or set --time-column."
            )
    if cells and not any(cells):
        raise TonegateError(f"The column '{column.name}' is empty. Set --time-column.")
    return times


def _position(cell: str, per_second: int) -> float | None:
    if clock := _CLOCK.fullmatch(cell):
        return seconds(int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3]))
    return seconds(cell, per_second)
