"""Danmaku that a converter has turned into ASS subtitles. They name no ids and no senders."""

import io

import pysubs2

from tonegate.danmaku.formats import wire
from tonegate.danmaku.formats.comments import Recording, make_comments, seconds

NAME = "ass"

# Converters draw gifts and paid messages in this style, once for each step of their animation.
_GIFT_BOX = "message_box"


def parse_ass(text: str) -> Recording:
    try:
        events = pysubs2.SSAFile.from_file(io.StringIO(text, newline=None), "ass").events
        lines = [event for event in events if event.style != _GIFT_BOX and event.is_text]
    except (pysubs2.Pysubs2Error, ValueError, IndexError) as error:
        raise wire.Unreadable(f"a line of its subtitles is damaged ({error})") from error
    comments = make_comments(("", seconds(line.start, 1000), line.plaintext, "") for line in lines)
    recording = Recording(NAME, comments)
    if any(event.style == _GIFT_BOX for event in events):
        recording.caveats.append("gift_box")
    if sum("\\move" in line.text or "\\pos" in line.text for line in lines) < len(lines) / 2:
        recording.caveats.append("subtitles")
    return recording
