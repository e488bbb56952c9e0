"""Crawl files: JSON Lines, one file a run and video, never changed once that run has ended.

The first line describes the video. Each further line is one segment with its new comments, and
the last is {"complete": true} if no segment was left. A line cut short by a crash is ignored.
"""

from dataclasses import dataclass

from pydantic import BaseModel, Field, ValidationError

from tonegate.danmaku.formats import wire
from tonegate.danmaku.formats.comments import MAX_VIDEO_S, Comment, Recording, seconds

FORMAT = "tonegate-crawl"
VERSION = 1


class Header(BaseModel):
    format: str = FORMAT
    version: int = VERSION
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
class CrawlRun:
    recording: Recording
    started: float
    segments: set[int]
    complete: bool


def parse_run(text: str) -> CrawlRun:
    first, *rest = text.split("\n")
    fields = wire.json_object(first)
    if fields.get("version") != VERSION:
        raise wire.Unreadable(
            f"it has crawl format {fields.get('version')}, not {VERSION}; upgrade Tonegate"
        )
    try:
        header = Header.model_validate(fields)
        lines = [_Line.model_validate_json(line) for line in rest[:-1] if line.strip()]
    except ValidationError as error:
        raise wire.Unreadable(f"a line is damaged ({error.errors()[0]['msg']})") from error
    segments = {line.segment for line in lines if line.segment is not None}
    rows = (row for line in lines for row in line.comments)
    recording = Recording(
        comments=[Comment(id_, seconds(at), text, sender) for id_, at, text, sender in rows],
        covered=[(n * header.segment_s, (n + 1) * header.segment_s) for n in segments if n >= 0],
        **header.model_dump(exclude={"format", "version", "started"}),
    )
    return CrawlRun(recording, header.started, segments, any(line.complete for line in lines))
