"""Highlights for a video editor: a LosslessCut project, or a list of times."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tonegate.common.files import replacing, write_json
from tonegate.danmaku.formats.comments import Recording
from tonegate.danmaku.timeline.phrases import Phrases, clock
from tonegate.danmaku.timeline.report import Json
from tonegate.danmaku.timeline.summary import lead_example

SUFFIXES = (".llc", ".txt")

_MEDIA = (".mp4", ".flv", ".mkv", ".ts", ".mov", ".webm")


@dataclass
class Clip:
    start_s: float
    end_s: float
    names: list[str]


def write_clips(
    path: Path, report: Json, recordings: list[Recording], lead_in_s: float, say: Phrases
) -> Iterator[Path]:
    """Yields each file as it is written. A project holds one video, so several get one each."""
    videos = report["videos"]
    if path.suffix.lower() == ".txt":
        lines = []
        for video in videos:
            lines += [f"# {video['title'] or video['video']}"] * (len(videos) > 1)
            lines += [
                f"{clock(clip.start_s)}-{clock(clip.end_s)} {'; '.join(clip.names)}"
                for clip in _clips(video, lead_in_s, say)
            ]
        with replacing(path) as partial:
            partial.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        yield path
        return
    for number, (video, recording) in enumerate(zip(videos, recordings, strict=True), 1):
        name = re.sub(r"[^\w.-]+", "_", video["video"])[-60:]
        target = path.with_stem(f"{path.stem}-{number}-{name}") if len(videos) > 1 else path
        segments = [
            {"start": clip.start_s, "end": clip.end_s, "name": "; ".join(clip.names)}
            for clip in _clips(video, lead_in_s, say)
        ]
        write_json(
            target, {"version": 1, "mediaFileName": _media_name(recording), "cutSegments": segments}
        )
        yield target


def _clips(video: Json, lead_in_s: float, say: Phrases) -> list[Clip]:
    """In time order, with overlapping ones joined. Weak ones only where there is no other."""
    found = [(kind, peak) for kind, peaks in video["highlights"].items() for peak in peaks]
    found = [(kind, peak) for kind, peak in found if not peak["weak"]] or found
    clips: list[Clip] = []
    for kind, peak in sorted(found, key=lambda pair: pair[1]["start_s"]):
        start_s = max(peak["start_s"] - lead_in_s, 0)
        if not clips or start_s > clips[-1].end_s:
            clips.append(Clip(start_s, 0, []))
        clips[-1].end_s = max(clips[-1].end_s, peak["end_s"])
        clips[-1].names.append(f"{say(kind)}: {lead_example(peak, say)}")
    return clips


def _media_name(recording: Recording) -> str:
    """Recorders and downloaders save the video beside its danmaku, under the same name."""
    candidates = [recording.files[0].with_suffix(suffix) for suffix in _MEDIA]
    return next(filter(Path.is_file, candidates), candidates[0]).name
