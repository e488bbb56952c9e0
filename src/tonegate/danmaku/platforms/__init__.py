"""Danmaku from Bilibili, iQiyi and Tencent Video: crawled, or read from saved files."""

from tonegate.danmaku.platforms.crawler import crawl
from tonegate.danmaku.platforms.saved import is_danmaku_file, read_danmaku

__all__ = ["crawl", "is_danmaku_file", "read_danmaku"]
