"""Highlights for a video editor: a LosslessCut project, or a list of times."""

import re
from collections.abc import Iterator
from pathlib import Path

from tonegate.common.files import replacing, write_json
from tonegate.danmaku.formats.comments import Recording
from tonegate.danmaku.timeline.phrases import Phrases, clock
from tonegate.danmaku.timeline.report import Json
from tonegate.danmaku.timeline.summary import lead_example

SUFFIXES = (".llc", ".txt")

_MEDIA = (".mp4", ".flv", ".mkv", ".ts", ".mov", ".webm")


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
                f"{clock(clip['start'])}-{clock(clip['end'])} {clip['name']}"
                for clip in _clips(video, lead_in_s, say)
            ]
        with replacing(path) as partial:
            partial.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        yield path
        return
    for number, (video, recording) in enumerate(zip(videos, recordings, strict=True), 1):
        name = re.sub(r"[^\w.-]+", "_", video["video"])[-60:]
        target = path.with_stem(f"{path.stem}-{number}-{name}") if len(videos) > 1 else path
        project = {"version": 1, "mediaFileName": _media_name(recording)}
        write_json(target, project | {"cutSegments": _clips(video, lead_in_s, say)})
        yield target


def _clips(video: Json, lead_in_s: float, say: Phrases) -> list[Json]:
    """In time order, with overlapping ones joined. Weak ones only where there is no other."""
    found = [(kind, peak) for kind, peaks in video["highlights"].items() for peak in peaks]
    found = [(kind, peak) for kind, peak in found if not peak["weak"]] or found
    clips: list[Json] = []
    for kind, peak in sorted(found, key=lambda pair: pair[1]["start_s"]):
        start_s = max(peak["start_s"] - lead_in_s, 0)
        name = f"{say(kind)}: {lead_example(peak, say)}"
        if clips and start_s <= clips[-1]["end"]:
            clips[-1]["end"] = max(clips[-1]["end"], peak["end_s"])
            clips[-1]["name"] += f"; {name}"
        else:
            clips.append({"start": start_s, "end": peak["end_s"], "name": name})
    return clips


def _media_name(recording: Recording) -> str:
    """Recorders and downloaders save the video beside its danmaku, under the same name."""
    candidates = [recording.files[0].with_suffix(suffix) for suffix in _MEDIA]
    return next(filter(Path.is_file, candidates), candidates[0]).name
