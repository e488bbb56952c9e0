"""Crawl files: JSON Lines, one file a run and video, never changed once that run has ended.

The first line describes the video. Each further line is one segment with its new comments, and
the last is {"complete": true} if no segment was left. A line cut short by a crash is ignored.
"""

import os
import secrets
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import orjson
from pydantic import BaseModel, Field, ValidationError

from tonegate.common.files import replacing
from tonegate.danmaku.platforms import wire
from tonegate.danmaku.platforms.comments import MAX_VIDEO_S, Comment, Recording, seconds
from tonegate.danmaku.platforms.fetch import Video
from tonegate.danmaku.platforms.senders import hash_sender, sender_key
from tonegate.runtime.errors import TonegateError

FORMAT = "tonegate-crawl"
VERSION = 1

# After this long, what a broken crawl fetched is worth fetching again.
_RESUME_WITHIN_S = 24 * 3600


class _Header(BaseModel):
    format: Literal["tonegate-crawl"]
    version: int
    platform: str
    video: str
    title: str
    duration_s: float = Field(ge=0, le=2 * MAX_VIDEO_S)
    segment_s: float = Field(ge=1, le=MAX_VIDEO_S)
    started: float


class _Line(BaseModel):
    segment: int | None = Field(None, le=MAX_VIDEO_S)
    comments: list[tuple[str, float | None, str, str]] = []
    complete: bool = False


@dataclass(frozen=True)
class Run:
    recording: Recording
    started: float
    segments: set[int]
    complete: bool


def parse_run(text: str) -> Run:
    first, *rest = text.split("\n")
    fields = wire.json_object(first)
    if fields.get("version") != VERSION:
        raise wire.Unreadable(
            f"it has crawl format {fields.get('version')}, not {VERSION}; upgrade Tonegate"
        )
    try:
        header = _Header.model_validate(fields)
        lines = [_Line.model_validate_json(line) for line in rest[:-1] if line.strip()]
    except ValidationError as error:
        raise wire.Unreadable(f"a line is damaged ({error.errors()[0]['msg']})") from error
    segments = {line.segment for line in lines if line.segment is not None}
    rows = (row for line in lines for row in line.comments)
    recording = Recording(
        comments=[Comment(id_, seconds(time_s), *rest) for id_, time_s, *rest in rows],
        covered=[(n * header.segment_s, (n + 1) * header.segment_s) for n in segments if n >= 0],
        **header.model_dump(exclude={"format", "version", "started"}),
    )
    return Run(recording, header.started, segments, any(line.complete for line in lines))


class VideoLog:
    """What earlier runs hold of one video, and the file that this run adds."""

    def __init__(self, root: Path, platform: str, video: Video) -> None:
        self.folder = root / platform / video.id
        self.known: set[tuple[str, int, str]] = set()
        self.resumed: set[int] = set()
        self._fetched: set[int] = set()
        for run in sorted(map(_read_run, self.folder.glob("*.jsonl")), key=lambda r: r.started):
            self.known.update(comment.identity for comment in run.recording.comments)
            self._fetched |= run.segments
            if run.complete:
                self.resumed = set()
            elif time.time() - run.started < _RESUME_WITHIN_S:
                self.resumed |= run.segments
        self._key = sender_key()
        self._video = f"{platform}/{video.id}"
        now = datetime.now(UTC)
        self._path = self.folder / f"{now:%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}.jsonl"
        header = _Header(
            format="tonegate-crawl",
            version=VERSION,
            platform=platform,
            video=video.id,
            title=video.title,
            duration_s=video.duration_s,
            segment_s=video.segment_s,
            started=now.timestamp(),
        )
        # Lines wait here until there is news, so an idle crawl leaves the folder as it was.
        self._waiting = [header.model_dump()]
        self._has_news = bool(self.resumed)

    def add(self, segment: int, comments: list[Comment]) -> int:
        """Keeps the comments not seen before, and returns their number."""
        new = {c.identity: c for c in comments if c.identity not in self.known}
        self.known.update(new)
        self._has_news |= bool(new) or segment not in self._fetched
        rows = [(*c[:3], hash_sender(self._key, self._video, c.sender)) for c in new.values()]
        self._append({"segment": segment, "comments": rows})
        return len(new)

    def complete(self) -> None:
        self._append({"complete": True})

    def _append(self, line: dict[str, object]) -> None:
        self._waiting.append(line)
        if not self._has_news:
            return
        data = b"".join(orjson.dumps(waiting) + b"\n" for waiting in self._waiting)
        self._waiting.clear()
        if self._path.exists():
            _write(self._path, data)
        else:
            with replacing(self._path) as partial:
                _write(partial, data)


def _write(path: Path, data: bytes) -> None:
    with path.open("ab") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _read_run(path: Path) -> Run:
    try:
        return parse_run(wire.decode(path.read_bytes()))
    except wire.Unreadable as error:
        raise TonegateError(f"cannot read {path}: {error}") from error
