"""Collects danmaku from Bilibili, iQiyi and Tencent Video."""

from tonegate.danmaku.crawlers.crawler import crawl

__all__ = ["crawl"]
