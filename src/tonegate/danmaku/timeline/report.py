"""Everything that a timeline says, as plain data. `--json` prints it and the page shows it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tonegate.common.files import name_as_text
from tonegate.danmaku.formats.comments import Recording
from tonegate.danmaku.formats.saved import comment_frame
from tonegate.danmaku.timeline.audience import SENTIMENTS, Audience, check_labels, score_comments
from tonegate.danmaku.timeline.comparison import compare, shares
from tonegate.danmaku.timeline.peaks import Stretch, find_peaks
from tonegate.runtime.classifier import Classifier
from tonegate.runtime.errors import TonegateError

Json = dict[str, Any]

_BINS_S = (1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 1800)
_MOST_BINS, _FEWEST_BINS, _COMMENTS_A_BIN = 150, 40, 10
_SHARES_WINDOW_S = 60
_EXAMPLES, _MOST_REPEATED = 5, 12


def build_report(classifier: Classifier, recordings: Sequence[Recording]) -> Json:
    check_labels(classifier)
    if not recordings:
        raise TonegateError("There are no comments to chart.")
    videos = [_video(classifier, recording) for recording in recordings]
    return {
        "model": {"task": classifier.manifest.task, "version": classifier.version},
        "comments": sum(video["comments"] for video in videos),
        "peaks": [{"video": v["video"], **peak} for v in videos for peak in v["peaks"]],
        "videos": videos,
        "comparison": compare(videos),
    }


def _video(classifier: Classifier, recording: Recording) -> Json:
    comments = comment_frame(recording.distinct_comments())
    scored = score_comments(classifier, comments)
    timed = scored[scored["time_s"].notna()]
    audience = Audience.of(timed)
    untimed = _counts(scored[scored["time_s"].isna()])
    voices = np.bincount(audience.sentiments, audience.voices(_SHARES_WINDOW_S), len(SENTIMENTS))
    voices_by_name = {
        name: round(float(count) + untimed[name], 2)
        for name, count in zip(SENTIMENTS, voices, strict=True)
    }
    duration_s = max(recording.duration_s, int(audience.times.max(initial=0)) + 1)
    peaks = [
        _peak(timed, sentiment, stretch)
        for sentiment in range(2)
        for stretch in find_peaks(audience, sentiment)
    ]
    repeated = scored[scored["group"].duplicated(keep=False)]
    return {
        "video": name_as_text(recording.video),
        "title": recording.title,
        "platform": recording.platform,
        "duration_s": duration_s,
        "comments": len(comments),
        "unscored": len(comments) - len(scored),
        "untimed": sum(untimed.values()),
        "without_sender": int((scored["sender"] == "").sum()),
        "missing_segments": [
            {"start_s": start, "end_s": min(end, duration_s)}
            for start, end in recording.missing_segments()
        ],
        "counts": _counts(scored),
        "voices": voices_by_name,
        "shares": shares(voices_by_name),
        "peaks": sorted(peaks, key=lambda peak: peak["start_s"]),
        "repeated": _typical(repeated, _MOST_REPEATED),
        "bins": _bins(audience, duration_s),
    }


def _counts(scored: pd.DataFrame) -> dict[str, int]:
    counts = np.bincount(scored["sentiment"], minlength=len(SENTIMENTS))
    return dict(zip(SENTIMENTS, counts.tolist(), strict=True))


def _peak(timed: pd.DataFrame, sentiment: int, stretch: Stretch) -> Json:
    inside = timed[timed["time_s"].between(stretch.start_s, stretch.end_s, "left")]
    is_own = inside["sentiment"] == sentiment
    return {
        "start_s": stretch.start_s,
        "end_s": stretch.end_s,
        "sentiment": SENTIMENTS[sentiment],
        "comments": int(is_own.sum()),
        "people": inside[is_own]["person"].nunique(),
        "share": round(float(is_own.groupby(inside["person"]).mean().mean()), 4),
        "strength": round(stretch.strength, 1),
        "examples": _typical(inside[is_own], _EXAMPLES),
    }


def _typical(scored: pd.DataFrame, limit: int) -> list[Json]:
    """What the most people said, each in its commonest wording."""
    ranked = scored.groupby("group").agg(
        people=("person", "nunique"), count=("person", "size"), confidence=("confidence", "max")
    )
    ranked = ranked.sort_values(["people", "count", "confidence"], ascending=False).head(limit)
    typical = []
    for group, people, count, _ in ranked.itertuples():
        wordings = scored.loc[scored["group"] == group, ["text", "sentiment"]].value_counts()
        text, sentiment = wordings.index[0]
        typical.append(
            {"text": text, "count": count, "people": people, "sentiment": SENTIMENTS[sentiment]}
        )
    return typical


def _bins(audience: Audience, duration_s: float) -> list[Json]:
    wanted = np.clip(len(audience.times) / _COMMENTS_A_BIN, _FEWEST_BINS, _MOST_BINS)
    bin_s = next((width for width in _BINS_S if duration_s / width <= wanted), _BINS_S[-1])
    count = math.ceil(duration_s / bin_s)
    comments = audience.tally(np.ones(len(audience.times)), bin_s, count).sum(axis=1)
    voices = audience.tally(audience.voices(bin_s), bin_s, count).round(2).tolist()
    return [
        {
            "start_s": number * bin_s,
            "end_s": (number + 1) * bin_s,
            "comments": int(comments[number]),
            "voices": dict(zip(SENTIMENTS, voices[number], strict=True)),
        }
        for number in range(count)
    ]
