"""How an audience reacted over a video's time."""

from collections.abc import Iterable
from pathlib import Path

from tonegate.danmaku.timeline.options import Options
from tonegate.runtime.classifier import Classifier

__all__ = ["Options", "timeline_html"]


def timeline_html(
    classifier: Classifier,
    paths: Iterable[Path],
    max_bytes: int | None = None,
    options: Options | None = None,
) -> str:
    """The page for saved files, tables and crawl folders. Never goes online."""
    # Imported here, so that a server can declare the options without loading pandas.
    from tonegate.danmaku.timeline.inputs import read_inputs
    from tonegate.danmaku.timeline.page import render_page
    from tonegate.danmaku.timeline.report import build_timeline

    options = options or Options()
    inputs = read_inputs(paths, options, max_bytes)
    return render_page(build_timeline(classifier, inputs, options.top), options.lang)
