"""A timeline in a few lines, for the terminal."""

from collections.abc import Iterator

from tonegate.danmaku.timeline.phrases import Phrases, clock, percent
from tonegate.danmaku.timeline.report import Json

_LONGEST_EXAMPLE = 30


def note_lines(report: Json, say: Phrases) -> Iterator[str]:
    """How the inputs were read, and what is amiss with them."""
    yield from map(say.note, report["notes"])
    for video in report["videos"]:
        yield from (f"{video['title'] or video['video']}: {say.note(n)}" for n in video["notes"])


def summary_lines(report: Json, say: Phrases) -> Iterator[str]:
    for video in report["videos"]:
        yield say("summary", name=video["title"] or video["video"], **video) + "".join(
            say("share", share=percent(video["shares"][name]), reaction=say(name))
            for name in ("liked", "disliked", "moved")
        )
        for kind, highlights in video["highlights"].items():
            if highlights:
                yield f"  {say(f'most {kind}')}"
            for rank, peak in enumerate(highlights, 1):
                span = f"{clock(peak['start_s']):>7}-{clock(peak['end_s']):<7}"
                size = f"{peak['comments']:,}" if kind == "busy" else percent(peak["share"])
                yield f"  {rank:>3}. {span} {size:>5}  {lead_example(peak, say)}"


def lead_example(peak: Json, say: Phrases) -> str:
    example = peak["examples"][0]
    weak = f"  [{say('weak')}]" if peak["weak"] else ""
    return f"{example['text'][:_LONGEST_EXAMPLE]} ({example['count']}){weak}"
