"""Turns files, folders and tables into one recording a video, in order and each with a name."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from natsort import natsort_keygen, ns

from tonegate.common.files import matching_files, name_as_text
from tonegate.danmaku.formats.comments import Recording
from tonegate.danmaku.formats.saved import is_danmaku_file, plain_name
from tonegate.danmaku.formats.videos import read_videos
from tonegate.danmaku.timeline.options import Options
from tonegate.danmaku.timeline.phrases import Phrases
from tonegate.danmaku.timeline.table_columns import NoSuchColumn, table_videos
from tonegate.runtime.errors import TonegateError
from tonegate.tables.archives import JSON_LINES, WORKBOOKS
from tonegate.tables.reading import read_table

# What may hold danmaku. A folder's videos, pictures and notes are passed over without a word.
_TABLES = (".csv", ".tsv", ".parquet", ".xml", *WORKBOOKS, *JSON_LINES)
_LONGER_NAMES = (
    "{file.stem}/{name}",
    "{file.parent.name}/{name}",
    "{name}{file.suffix}",
    "{file.parent.parent.name}/{name}",
    "{name} #{number}",
)
_DIGITS = dict(zip("零一二三四五六七八九两", (*range(10), 2), strict=True))
_TENS = {"十": 10, "百": 100, "千": 1000}
_NUMERAL = re.compile(f"[{''.join(_DIGITS | _TENS)}]+")
_natural = natsort_keygen(alg=ns.IGNORECASE | ns.COMPATIBILITYNORMALIZE)


@dataclass
class Inputs:
    videos: list[Recording]
    # How each table was read, and which were left out.
    notes: list[dict[str, Any]] = field(default_factory=list)


def read_inputs(paths: Iterable[Path], options: Options, max_bytes: int | None = None) -> Inputs:
    say = Phrases(options.lang)
    named = list(paths)
    files = {file.resolve(): file for path in named for file in _files(path, say)}.values()
    saved = dict.fromkeys(filter(is_danmaku_file, files))
    inputs = Inputs(read_videos(saved))
    for file in (file for file in files if file not in saved):
        inputs.notes.append({"file": name_as_text(file.name)})
        inputs.notes[-1] |= _add_table(inputs.videos, file, file in named, options, max_bytes)
    if not inputs.videos:
        skipped = (say.note(note) for note in inputs.notes if note["note"] == "skipped")
        raise TonegateError(" ".join([say("no comments"), *skipped]))
    _tell_apart(inputs.videos)
    inputs.videos.sort(key=lambda video: (video.platform, _episode_order(video)))
    return inputs


def _files(path: Path, say: Phrases) -> list[Path]:
    """Each file that `path` names, as itself, by its folder or by a pattern."""
    files = matching_files(path)
    if not path.is_file():
        wanted = (*_TABLES, path.suffix.lower() or None)
        files = [f for f in files if plain_name(f).suffix.lower() in wanted or is_danmaku_file(f)]
    if not files:
        raise TonegateError(say("empty folder" if path.is_dir() else "no input", path=path))
    return files


def _add_table(
    videos: list[Recording], file: Path, is_named: bool, options: Options, max_bytes: int | None
) -> dict[str, Any]:
    """Returns a note. A folder may hold other tables too, which are named and stop nothing."""
    table = None
    try:
        table = read_table(file, options.text_column, max_bytes=max_bytes)
        found, columns = table_videos(table, file, options)
    except TonegateError as error:
        cause = name_as_text(str(error).removeprefix(f"{file}: "))
        if table is None and is_named:
            raise
        if is_named or not (table is None or isinstance(error, NoSuchColumn)):
            raise TonegateError(f"{file}: {cause}") from error
        return {"note": "skipped", "cause": cause}
    videos += found
    return {"note": "table", **columns}


def _tell_apart(videos: list[Recording]) -> None:
    """Equal names get their table's name, else their folder's, else their format, else a number."""
    for pattern in _LONGER_NAMES:
        uses = Counter(video.video for video in videos)
        for name in (name for name, count in uses.items() if count > 1):
            equal = [video for video in videos if video.video == name]
            names = [
                pattern.format(name=name, file=video.files[0].resolve(), number=number)
                for number, video in enumerate(equal, 1)
            ]
            if len(set(names)) > 1:
                for video, new_name in zip(equal, names, strict=True):
                    video.video = new_name
    titles = Counter(video.title for video in videos)
    for video in videos:
        video.video = name_as_text(video.video)
        if video.title and titles[video.title] > 1:
            video.title += f" ({video.video})"


def _episode_order(video: Recording) -> Any:
    """第2集 before 第10集, 第二集 before 第十集, and 上, 中, 下 in that order."""
    name = _NUMERAL.sub(_arabic, video.title or video.video)
    return _natural(name.translate(str.maketrans("中下", "下中")))


def _arabic(numeral: re.Match[str]) -> str:
    total = digits = 0
    for character in numeral[0]:
        if character in _TENS:
            total, digits = total + (digits or 1) * _TENS[character], 0
        else:
            digits = digits * 10 + _DIGITS[character]
    return str(total + digits)
