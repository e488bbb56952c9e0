"""Works through links, segment by segment, keeping each as it arrives."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import httpx
from tqdm import tqdm

from tonegate.common import workspace
from tonegate.common.http import http_client
from tonegate.danmaku.crawlers.fetch import Fetcher, Platform, Refused, Unavailable, Video
from tonegate.danmaku.crawlers.links import parse_link
from tonegate.danmaku.crawlers.store import VideoLog
from tonegate.danmaku.formats.wire import Unreadable
from tonegate.runtime.errors import TonegateError

_MAX_FAILURES_IN_A_ROW = 3


@dataclass(frozen=True)
class Crawled:
    folder: Path
    title: str
    new: int
    total: int

    def __str__(self) -> str:
        return (
            f"{self.folder}: {self.new:,} new comments, {self.total:,} in all. {self.title}".strip()
        )


def crawl(
    urls: Iterable[str],
    folder: Path = workspace.CRAWLS,
    report: Callable[[Crawled], None] = lambda crawled: None,
) -> list[Crawled]:
    """Adds each video's new comments to `folder`. Faults are raised together, at the end.

    A video that fails does not hold up the others, but a platform that refuses is asked no more.
    """
    links = {text: parse_link(text) for text in urls}
    results: list[Crawled] = []
    faults: list[str] = []
    refusing: set[str] = set()
    with http_client() as client:
        fetchers = {platform.name: Fetcher(platform, client) for platform, _ in links.values()}
        for text, (platform, url) in links.items():
            if platform.name in refusing:
                faults.append(f"{text}: skipped after that refusal")
                continue
            try:
                for video in _videos(platform, url, fetchers[platform.name]):
                    try:
                        results.append(_crawl_video(video, VideoLog(folder, platform.name, video)))
                        report(results[-1])
                    except Refused:
                        raise
                    except TonegateError as error:
                        faults.append(f"{text} (video {video.id}): {error}")
            except TonegateError as error:
                faults.append(f"{text}: {error}")
                if isinstance(error, Refused):
                    refusing.add(platform.name)
    if faults:
        kept = f" What was fetched is kept in {folder}." if any(folder.glob("*/*/*.jsonl")) else ""
        raise TonegateError(f"Could not crawl {'; '.join(faults)}.{kept}")
    return results


def _videos(platform: Platform, url: httpx.URL, fetcher: Fetcher) -> Iterator[Video]:
    try:
        yield from platform.videos(fetcher.expand(url), fetcher)
    except (LookupError, TypeError, ValueError, AttributeError, Unreadable) as error:
        raise TonegateError(
            f"the platform's description of the video has an unknown form ({error})"
        ) from error


def _crawl_video(video: Video, log: VideoLog) -> Crawled:
    pending = [number for number in video.segments if number not in log.resumed]
    new = fetched = failures_in_a_row = 0
    for number in tqdm(pending, desc=video.id, unit="segment", leave=False, disable=None):
        try:
            new += log.add(number, video.segments[number]())
            fetched, failures_in_a_row = fetched + 1, 0
        except (Unavailable, Unreadable) as error:
            fault, failures_in_a_row = error, failures_in_a_row + 1
            if failures_in_a_row == _MAX_FAILURES_IN_A_ROW:
                break
    if fetched < len(pending):
        raise TonegateError(
            f"{len(pending) - fetched} of {len(video.segments)} segments are missing, as {fault}; "
            "run the command again to resume"
        )
    log.complete()
    if video.if_empty and not log.known:
        raise TonegateError(video.if_empty)
    return Crawled(log.folder, video.title, new, len(log.known))
