"""Reads saved platform files and crawl files, and joins those that belong to one video."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from tonegate.danmaku.formats import bilibili, crawl_file, iqiyi, tencent, wire
from tonegate.danmaku.formats.comments import Comment, Recording
from tonegate.runtime.errors import TonegateError

_PROTOBUF_SUFFIXES = (".pb", ".so", ".bin")
_SUFFIXES = (".xml", ".z", ".br", *_PROTOBUF_SUFFIXES)
_SIGNS = re.compile(
    rf'\s*(?:\{{.*?"(?:barrage_list|segment_index|{crawl_file.FORMAT})"|<(?:\?xml|i>\s*<|danmu>))',
    re.S,
)
_SEGMENT_NUMBERS = re.compile(r"_(?:60|300)_\d+(?:_\w{8})?$|(?:(?:^|[-_. ]+)(?:\d+|base))$")
_PLATFORM_ID = re.compile(r"\d{5,}")


def is_danmaku_file(path: Path) -> bool:
    if _plain_name(path).suffix.lower() in _SUFFIXES:
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(_SIGNS.match(wire.decode(file.read(4096))))


def read_danmaku(path: Path) -> pd.DataFrame:
    """The comments that can be scored, in time order: id, time_s and text. Never senders."""
    frame = comment_frame(read_recording(path).distinct_comments())
    return frame[frame["text"] != ""].drop(columns="sender").reset_index(drop=True)


def comment_frame(comments: list[Comment]) -> pd.DataFrame:
    frame = pd.DataFrame(comments, columns=list(Comment._fields))
    return frame.astype({"id": str, "time_s": float, "text": str, "sender": str})


def read_recording(path: Path) -> Recording:
    try:
        wire.check_size(path.stat().st_size)
        return parse(path.read_bytes(), _plain_name(path).suffix.lower())
    except FileNotFoundError:
        raise TonegateError(f"No such file: {path}") from None
    except TonegateError as error:
        raise TonegateError(f"Cannot read {path}: {error}.") from error


def read_videos(paths: Iterable[Path]) -> list[Recording]:
    """One recording a video. A crawl file names its video; any other goes by its own name."""
    videos: dict[tuple[str, Path | None, str], Recording] = {}
    for path in paths:
        recording = read_recording(path)
        stem, folder = _plain_name(path).stem, path.resolve().parent
        name = recording.video or (_SEGMENT_NUMBERS.sub("", stem) if recording.segment_s else stem)
        is_id = recording.video or _PLATFORM_ID.fullmatch(name)
        key = (recording.platform, None if is_id else folder, name)
        # ep-1.json and ep-2.json are not segments of one video if they cover the same time.
        if not is_id and key in videos and set(videos[key].covered) & set(recording.covered):
            key, name = (recording.platform, folder, stem), stem
        recording.video = name or folder.name
        if videos.setdefault(key, recording) is not recording:
            videos[key].add(recording)
    return list(videos.values())


def parse(data: bytes, suffix: str) -> Recording:
    """Binary formats go by the suffix, since they have no signature; the rest by content."""
    if data.startswith(wire.GZIP_MAGIC) or (suffix != ".br" and wire.has_zlib_header(data)):
        data = wire.inflate(data)
    if suffix == ".br" or data.startswith(iqiyi.PROTOBUF_START):
        return iqiyi.parse_brotli(data)
    # Bilibili's addresses end in .so for XML too.
    if suffix in _PROTOBUF_SUFFIXES and not data.startswith((b"<", b'{"')):
        return bilibili.parse_segment(data)
    text = wire.decode(data).lstrip()
    if not text:
        raise wire.Unreadable("it is empty")
    if not text.startswith(("<", "{")):
        # What curl saves of Bilibili's XML is still deflated.
        text = wire.decode(wire.inflate(data)).lstrip()
    recording = _parse_text(text)
    if (
        sum("\ufffd" in comment.text for comment in recording.comments)
        > len(recording.comments) / 2
    ):
        raise wire.Unreadable("its text is not in the encoding that it declares; save it as UTF-8")
    return recording


def _parse_text(text: str) -> Recording:
    if text.startswith("{"):
        if f'"{crawl_file.FORMAT}"' in text[:40]:
            return crawl_file.parse_run(text).recording
        return tencent.parse_json(wire.json_object(text))
    root = re.search(r"<(danmu|bulletInfo)[\s>]|<i[\s>/]|<d\s+p\s*=", text)
    if not root or re.match(r"<(!doctype )?html", text, re.I):
        raise wire.Unreadable("it is not Bilibili's or iQiyi's danmaku XML")
    return iqiyi.parse_xml(text) if root[1] else bilibili.parse_xml(text)


def _plain_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path
