"""Adds what a crawl fetches to the crawl files, and knows what earlier runs left to do."""

import os
import secrets
import time
from datetime import UTC, datetime
from pathlib import Path

import orjson

from tonegate.common.files import replacing
from tonegate.danmaku.crawlers.fetch import Video
from tonegate.danmaku.crawlers.senders import hash_sender, sender_key
from tonegate.danmaku.formats import wire
from tonegate.danmaku.formats.comments import Comment
from tonegate.danmaku.formats.crawl_file import CrawlRun, Header, parse_run
from tonegate.runtime.errors import TonegateError

# After this long, what a broken crawl fetched is worth fetching again.
_RESUME_WITHIN_S = 24 * 3600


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
        header = Header(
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


def _read_run(path: Path) -> CrawlRun:
    try:
        return parse_run(path.read_bytes().decode(errors="replace"))
    except wire.Unreadable as error:
        raise TonegateError(f"cannot read {path}: {error}") from error
