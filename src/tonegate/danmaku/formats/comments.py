"""What every format is parsed into."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

MAX_VIDEO_S = 48 * 3600
WHOLE_VIDEO = (0.0, math.inf)

_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Comment(NamedTuple):
    id: str
    time_s: float | None  # None where the file gives no usable position
    text: str  # empty for scripts, which are counted and never scored
    sender: str  # empty where the platform names none

    @property
    def identity(self) -> tuple[str, int, str]:
        """More than the id, because some download tools give every row the same one."""
        return self.id, int(self.time_s or 0), self.text


@dataclass
class Recording:
    """Some or all of one video's comments, and which stretches of the video they come from."""

    platform: str
    comments: list[Comment]
    video: str = ""
    title: str = ""
    duration_s: float = 0
    segment_s: float = 0
    covered: list[tuple[float, float]] = field(default_factory=lambda: [WHOLE_VIDEO])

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
        self.title = other.title or self.title
        self.duration_s = max(self.duration_s, other.duration_s)
        self.segment_s = max(self.segment_s, other.segment_s)

    def distinct_comments(self) -> list[Comment]:
        distinct = {comment.identity: comment for comment in self.comments}
        return sorted(distinct.values(), key=lambda comment: comment.time_s or 0)

    def missing_segments(self) -> list[tuple[float, float]]:
        if not self.segment_s or WHOLE_VIDEO in self.covered:
            return []
        length = self.segment_s
        held = {start // length for start, _ in self.covered}
        count = math.ceil(self.duration_s / length) or int(max(held, default=0))
        return [(n * length, (n + 1) * length) for n in range(count) if n not in held]


def make_comments(rows: Iterable[tuple[str, float | None, str, str]]) -> list[Comment]:
    """Cleans rows of id, time, text and sender. A row with no id gets a repeatable one."""
    comments = []
    seen: Counter[tuple[int, str]] = Counter()
    for comment_id, time_s, raw_text, sender in rows:
        text = " ".join(_ILLEGAL.sub("", raw_text).split())
        if comment_id in ("", "0"):
            seen[place := (int(time_s or 0), text)] += 1
            comment_id = f"unnumbered-{seen[place]}"
        comments.append(Comment(comment_id, time_s, text, "" if sender == "0" else sender))
    return comments


def seconds(value: object, per_second: int = 1) -> float | None:
    """A position in a video, or None if `value` cannot be one."""
    try:
        position = float(str(value)) / per_second
    except ValueError:
        return None
    return round(max(position, 0), 3) if abs(position) <= MAX_VIDEO_S else None
