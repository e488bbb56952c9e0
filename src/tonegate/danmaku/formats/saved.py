"""Tells a saved file's format, and reads it."""

import logging
import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from tonegate.common.text import decode
from tonegate.danmaku.formats import ass, bilibili, crawl_file, dandanplay, iqiyi, tencent, wire
from tonegate.danmaku.formats.comments import Comment, Recording
from tonegate.runtime.errors import TonegateError

_PROTOBUF_SUFFIXES = (".pb", ".so", ".bin")
_SUFFIXES = (".xml", ".z", ".br", ".ass", ".ssa", *_PROTOBUF_SUFFIXES)
_HEAD_BYTES = 4096
_ASS_START = "[Script Info]"
# How JSON and ASS begin, for files under any other name.
_SIGNS = re.compile(
    rf'\s*(?:\{{.*?"(?:barrage_list|segment_index|{crawl_file.FORMAT})"'
    r'|\{.*?"comments"\s*:\s*\[\s*\{[^{]*?"p"\s*:\s*"[\d.]+,'
    rf"|{re.escape(_ASS_START)})",
    re.S,
)


def is_danmaku_file(path: Path) -> bool:
    suffix = plain_name(path).suffix.lower()
    if not path.is_file():
        return suffix in _SUFFIXES
    with path.open("rb") as file:
        head = decode(file.read(_HEAD_BYTES))
    if head.lstrip().startswith("<") and _root(head):
        is_xml = suffix in _SUFFIXES or re.match(r"\s*<(?:\?xml|i>\s*<|danmu>)", head)
        return bool(is_xml and _xml_parser(head))
    return suffix in _SUFFIXES or bool(_SIGNS.match(head))


def read_danmaku(path: Path) -> pd.DataFrame:
    """The comments that can be scored, in time order: id, time_s and text. Never senders."""
    recording = read_recording(path)
    if "cut_short" in recording.caveats:
        logging.getLogger(__name__).warning("%s is cut short, so comments are missing.", path)
    frame = comment_frame(recording.distinct_comments())
    return frame.loc[frame["text"] != "", ["id", "time_s", "text"]].reset_index(drop=True)


def comment_frame(comments: list[Comment]) -> pd.DataFrame:
    frame = pd.DataFrame(comments, columns=list(Comment._fields))
    return frame.astype({"id": str, "time_s": float, "text": str, "sender": str, "paid": bool})


def read_recording(path: Path) -> Recording:
    try:
        wire.check_size(path.stat().st_size)
        recording = parse(path.read_bytes(), plain_name(path).suffix.lower())
    except FileNotFoundError:
        raise TonegateError(f"No such file: {path}") from None
    except TonegateError as error:
        raise TonegateError(f"Cannot read {path}: {error}.") from error
    recording.files.append(path)
    return recording


def parse(data: bytes, suffix: str) -> Recording:
    """Binary formats go by the suffix, since they have no signature; the rest by content."""
    if data.startswith(wire.GZIP_MAGIC) or (suffix != ".br" and wire.has_zlib_header(data)):
        data = wire.inflate(data)
    if suffix == ".br" or data.startswith(iqiyi.PROTOBUF_START):
        return iqiyi.parse_brotli(data)
    # Bilibili's addresses end in .so for XML too.
    if suffix in _PROTOBUF_SUFFIXES and not data.startswith((b"<", b'{"')):
        return bilibili.parse_segment(data)
    text = decode(data).lstrip()
    if not text:
        raise wire.Unreadable("it is empty")
    if not text.startswith(("<", "{", _ASS_START)):
        # What curl saves of Bilibili's XML is still deflated.
        text = decode(wire.inflate(data)).lstrip()
    recording = _parse_text(text)
    if (
        sum("\ufffd" in comment.text for comment in recording.comments)
        > len(recording.comments) / 2
    ):
        raise wire.Unreadable("its encoding is unknown; save it as UTF-8")
    return recording


def _parse_text(text: str) -> Recording:
    if text.startswith(_ASS_START):
        return ass.parse_ass(text)
    if text.startswith("{"):
        if f'"{crawl_file.FORMAT}"' in text[:40]:
            return crawl_file.parse_run(text).recording
        reply = wire.json_object(text)
        return dandanplay.parse_json(reply) if "comments" in reply else tencent.parse_json(reply)
    return _parse_xml(text)


def _parse_xml(text: str) -> Recording:
    if not (parser := _xml_parser(text)):
        raise wire.Unreadable("it is not Bilibili's or iQiyi's danmaku XML")
    recording, root = parser(text), _root(text)
    if not re.search(rf"(?:</{root}\s*>|<{root}\s*/>)(?:\s|\x00|<!--.*-->)*$", text[-1024:], re.S):
        recording.caveats.append("cut_short")
    return recording


def _xml_parser(text: str) -> Callable[[str], Recording] | None:
    root = _root(text)
    if root in ("danmu", "bulletInfo"):
        return iqiyi.parse_xml
    # Some tools give Bilibili's rows another root.
    if root == "i" or (root.lower() != "html" and re.search(r"<d\s+p\s*=", text)):
        return bilibili.parse_xml
    return None


def _root(text: str) -> str:
    tags = re.finditer(r"<!--.*?(?:-->|\Z)|<([A-Za-z][\w:.-]*)[\s/>]", text, re.S)
    return next((tag[1] for tag in tags if tag[1]), "")


def plain_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path
