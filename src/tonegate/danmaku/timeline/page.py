"""The page: one file that holds its comments, its scripts and both languages."""

from typing import Any

import numpy as np
import orjson
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tonegate.danmaku.timeline.audience import REACTIONS
from tonegate.danmaku.timeline.comparison import ALL_VIDEOS
from tonegate.danmaku.timeline.options import Language
from tonegate.danmaku.timeline.phrases import LANGUAGES, Phrases, clock, percent
from tonegate.danmaku.timeline.report import Json, Timeline


def render_page(timeline: Timeline, language: Language | None) -> str:
    """With no language, the page opens in the browser's."""
    loader = PackageLoader("tonegate.danmaku.timeline")
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(clock=clock, percent=percent, number="{:,}".format)
    environment.policies.update({"json.dumps_function": _dumps, "json.dumps_kwargs": {}})
    languages = [Phrases(each) for each in LANGUAGES]
    videos = zip(timeline.report["videos"], timeline.comments, strict=True)
    return environment.get_template("page.html").render(
        report=timeline.report,
        first=Phrases(language),
        languages=languages,
        all_videos=ALL_VIDEOS,
        charts=[_chart_data(video, comments) for video, comments in videos],
        settings={
            "followBrowser": not language,
            "reactions": REACTIONS,
            "phrases": {say.language: say.templates for say in languages},
        },
        verbatim=lambda name: Markup(loader.get_source(environment, name)[0]),
    )


def _dumps(value: Any) -> str:
    return orjson.dumps(value).decode()


def _chart_data(video: Json, comments: pd.DataFrame) -> Json:
    """Columns a comment, and columns a distinct text. Senders stay out of the page."""
    which, _ = pd.factorize(comments["text"])
    distinct = comments.drop_duplicates("text")
    return {
        "duration": video["duration_s"],
        "missing": video["missing_segments"],
        "highlights": [
            {"kind": kind, "start": peak["start_s"], "end": peak["end_s"]}
            for kind, peaks in video["highlights"].items()
            for peak in peaks
            if not peak["weak"]
        ],
        "seconds": comments["time_s"].astype(int).tolist(),
        "voices": comments["voice"].round(3).tolist(),
        "which": which.tolist(),
        "paid": np.flatnonzero(comments["paid"]).tolist(),
        "texts": distinct["text"].tolist(),
        # So that a search in simplified characters finds traditional ones.
        "normalised": distinct["normalised"]
        .mask(distinct["normalised"] == distinct["text"], "")
        .tolist(),
        "reactions": distinct["reaction"].tolist(),
        "groups": pd.factorize(distinct["group"])[0].tolist(),
    }
