"""Joins the files that belong to one video, by their names and by what they hold."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

from tonegate.danmaku.formats import ass, tencent
from tonegate.danmaku.formats.comments import Recording
from tonegate.danmaku.formats.saved import plain_name, read_recording

# What browsers and file managers add to a name that is taken: "seg (1).so", "a - 副本.xml".
_COPY_MARK = re.compile(r" ?[(（]\d+[)）]$|(?: -)? (?:copy|副本)(?: \(?\d+\)?)?$", re.I)
_SEGMENT_NUMBER = re.compile(r"_(?:60|300)_\d+(?:_\w{8})?$|(?:(?:^|[-_. ]+)(?:\d+|base))$")
_PLATFORM_ID = re.compile(r"\d{5,}")


def read_videos(paths: Iterable[Path]) -> list[Recording]:
    """One recording a video. A crawl file names its video; any other goes by its own name."""
    parts = _without_conversions([read_recording(path) for path in paths])
    whole = {(_folder(part), _stem(part)) for part in parts if not part.segment_s}
    groups: dict[tuple[str, Path | None, str], list[Recording]] = defaultdict(list)
    for part in parts:
        name = part.video or _name(part, whole)
        is_id = part.video or _PLATFORM_ID.fullmatch(name)
        groups[part.platform, None if is_id else _folder(part), name].append(part)
    videos = []
    for (_, _, name), group in groups.items():
        if any(_are_rivals(*pair) for pair in combinations(group, 2)):
            by_file = defaultdict(list)
            for part in group:
                by_file[Path(part.video) if part.video else _place(part)].append(part)
            videos += [_joined(own, place.name) for place, own in by_file.items()]
        else:
            videos.append(_joined(group, name or _folder(group[0]).name))
    return videos


def _without_conversions(parts: list[Recording]) -> list[Recording]:
    """a.ass beside a.xml was made from it, and holds less."""
    originals = {_place(part): part for part in parts if part.platform != ass.NAME}
    kept = []
    for part in parts:
        if part.platform == ass.NAME and (original := originals.get(_place(part))):
            original.caveats.append("converted")
        else:
            kept.append(part)
    return kept


def _name(part: Recording, whole: set[tuple[Path, str]]) -> str:
    """Without a segment's number. In "ep 1.pb" beside "ep 1.xml", the number is the video's."""
    stem = _stem(part)
    # Tencent's segments are named by their milliseconds, which look like an id.
    is_id = _PLATFORM_ID.fullmatch(stem) and part.platform != tencent.NAME
    return stem if is_id or (_folder(part), stem) in whole else _SEGMENT_NUMBER.sub("", stem)


def _are_rivals(one: Recording, other: Recording) -> bool:
    """Whether two files give the same stretch of time, and yet are not two copies of it."""
    same_time = set(one.covered) & set(other.covered) or not (one.segment_s or other.segment_s)
    if not same_time or one.video or other.video:
        return False
    if _stem(one) != _stem(other):
        # iQiyi's two kinds of segment overlap, but a platform's id leaves no doubt.
        return not _PLATFORM_ID.fullmatch(_SEGMENT_NUMBER.sub("", _stem(one)))
    # Few comments in common prove nothing, as tools that renumber start at 1 in every file.
    ours, theirs = ({comment.identity for comment in part.comments} for part in (one, other))
    return len(ours & theirs) < min(len(ours), len(theirs)) / 10


def _joined(parts: list[Recording], name: str) -> Recording:
    video = Recording(parts[0].platform, [], name)
    for part in parts:
        video.add(part)
    return video


def _folder(part: Recording) -> Path:
    return _place(part).parent


def _stem(part: Recording) -> str:
    return _COPY_MARK.sub("", _place(part).name)


def _place(part: Recording) -> Path:
    """The file's path without its extension."""
    return plain_name(part.files[0]).absolute().with_suffix("")
