"""What every format is parsed into."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

MAX_VIDEO_S = 48 * 3600

# What a reader should be told about a file that was read all the same.
Caveat = Literal["cut_short", "capped", "gift_box", "subtitles", "converted"]

_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_UNNUMBERED = "unnumbered-"


class Comment(NamedTuple):
    id: str
    time_s: float | None  # None where the file gives no usable position
    text: str  # empty for scripts, which are counted and never scored
    sender: str  # empty where the platform names none
    paid: bool = False  # a live stream's paid message

    @property
    def identity(self) -> tuple[str, int, str]:
        """Equal for one comment in two files. More than the id, which tools may renumber."""
        return self.id, int(self.time_s or 0), self.text


@dataclass
class Recording:
    """Some or all of one video's comments, and which of its segments they come from.

    A file without segments, such as Bilibili's XML, is a sample of the whole video and covers none.
    """

    platform: str
    comments: list[Comment]
    video: str = ""
    title: str = ""
    duration_s: float = 0
    segment_s: float = 0
    covered: list[tuple[float, float]] = field(default_factory=list)
    caveats: list[Caveat] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)

    @classmethod
    def of_segment(cls, platform: str, comments: list[Comment], segment_s: float) -> "Recording":
        """A segment's file does not say which one it is, but its comments' times do."""
        times = [comment.time_s for comment in comments if comment.time_s is not None]
        # iQiyi's segments run into the first second of the next.
        inner = [time_s for time_s in times if time_s % segment_s >= 1]
        numbers = {time_s // segment_s for time_s in inner or times}
        covered = [(n * segment_s, (n + 1) * segment_s) for n in sorted(numbers)]
        return cls(platform, comments, segment_s=segment_s, covered=covered)

    def add(self, other: "Recording") -> None:
        self.comments += other.comments
        self.covered += other.covered
        self.caveats += other.caveats
        self.files += other.files
        self.title = other.title or self.title
        self.duration_s = max(self.duration_s, other.duration_s)
        self.segment_s = max(self.segment_s, other.segment_s)

    def distinct_comments(self) -> list[Comment]:
        """Each comment once, in time order."""
        distinct = {comment.identity: comment for comment in self.comments}
        # A file without ids may repeat one that has them. Equal texts in one second pair off.
        numbered = Counter(key[1:] for key in distinct if not key[0].startswith(_UNNUMBERED))
        for place, count in numbered.items():
            for number in range(1, count + 1):
                distinct.pop((f"{_UNNUMBERED}{number}", *place), None)
        return sorted(distinct.values(), key=lambda comment: comment.time_s or 0)

    def missing_segments(self) -> list[tuple[float, float]]:
        """Up to the video's end where a file states it, and otherwise to its last comment."""
        if not (length := self.segment_s):
            return []
        held = {start // length for start, _ in self.covered}
        last_s = max((comment.time_s or 0 for comment in self.comments), default=0)
        count = math.ceil((self.duration_s or last_s - 1) / length)
        return [(n * length, (n + 1) * length) for n in range(count) if n not in held]


def make_comments(rows: Iterable[tuple[str, float | None, str, str]]) -> list[Comment]:
    """Cleans one file's rows of id, time, text and sender. One with no id gets a repeatable one."""
    comments = [
        Comment(id_, time_s, " ".join(_ILLEGAL.sub("", text).split()), "" if who == "0" else who)
        for id_, time_s, text, who in rows
    ]
    # Some download tools give many rows one id. An id that differing rows share is none.
    uses = Counter(comment.id for comment in set(comments))
    useless = {"", "0"} | {id_ for id_, count in uses.items() if count > 1}
    seen = Counter(comment.identity[1:] for comment in set(comments) if comment.id not in useless)
    for index, comment in enumerate(comments):
        if comment.id in useless:
            seen[place := comment.identity[1:]] += 1
            comments[index] = comment._replace(id=f"{_UNNUMBERED}{seen[place]}")
    return comments


def seconds(value: object, per_second: int = 1) -> float | None:
    """A position in a video, or None if `value` cannot be one."""
    try:
        position = float(str(value)) / per_second
    except ValueError:
        return None
    return round(max(position, 0), 3) if abs(position) <= MAX_VIDEO_S else None
