"""How an audience reacted over a video's time."""

from collections.abc import Iterable
from pathlib import Path

from tonegate.danmaku.timeline.inputs import read_inputs
from tonegate.danmaku.timeline.page import render_page
from tonegate.danmaku.timeline.report import build_report
from tonegate.runtime.classifier import Classifier

__all__ = ["timeline_html"]


def timeline_html(
    classifier: Classifier, paths: Iterable[Path], max_bytes: int | None = None
) -> str:
    """The page for saved files, tables and crawl folders. Never goes online."""
    return render_page(build_report(classifier, read_inputs(paths, max_bytes=max_bytes)))
