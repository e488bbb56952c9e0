"""Danmaku as platforms send them and as tools save them. Nothing here goes online."""

from tonegate.danmaku.formats.saved import is_danmaku_file, read_danmaku

__all__ = ["is_danmaku_file", "read_danmaku"]
