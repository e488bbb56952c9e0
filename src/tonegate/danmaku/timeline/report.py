"""Everything that a timeline says, as plain data. `--json` prints it and the page shows it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tonegate.danmaku.formats.comments import Recording
from tonegate.danmaku.formats.saved import comment_frame
from tonegate.danmaku.timeline import audience
from tonegate.danmaku.timeline.audience import REACTIONS, SENTIMENTS, binned, voices_within
from tonegate.danmaku.timeline.comparison import compare, shares
from tonegate.danmaku.timeline.examples import most_repeated, typical
from tonegate.danmaku.timeline.inputs import Inputs
from tonegate.danmaku.timeline.peaks import Scan
from tonegate.danmaku.timeline.phrases import clock
from tonegate.danmaku.timeline.words import distinctive_words
from tonegate.runtime.classifier import Classifier

Json = dict[str, Any]

# The lists of highlights, each with the reaction that it looks for.
KINDS = {
    "liked": audience.LIKED,
    "disliked": audience.DISLIKED,
    "moved": audience.MOVED,
    "busy": None,
}

_PEAK_SENTIMENTS = {"liked": "positive", "disliked": "negative", "moved": "moved"}
_BINS_S = (1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 1800)
_MOST_BINS, _FEWEST_BINS, _COMMENTS_A_BIN = 150, 40, 10
_SHARES_WINDOW_S = 60
_FEWEST_HIGHLIGHTS, _ONE_MORE_EACH_S = 5, 600
_EXAMPLES, _MOST_REPEATED, _WORDS, _SPANS_NAMED = 5, 12, 20, 4


@dataclass(frozen=True)
class Timeline:
    report: Json
    # For each of the report's videos, the comments that have a time, for the page to search.
    comments: list[pd.DataFrame]


def build_timeline(classifier: Classifier, inputs: Inputs, top: int | None = None) -> Timeline:
    audience.check_labels(classifier)
    videos, comments = zip(*(_video(classifier, each, top) for each in inputs.videos), strict=True)
    report = {
        "model": {"task": classifier.manifest.task, "version": classifier.version},
        "comments": sum(video["comments"] for video in videos),
        "notes": inputs.notes,
        "peaks": [{"video": v["video"], **peak} for v in videos for peak in v["peaks"]],
        "videos": list(videos),
        "comparison": compare(videos),
    }
    return Timeline(report, list(comments))


def _video(
    classifier: Classifier, recording: Recording, top: int | None
) -> tuple[Json, pd.DataFrame]:
    comments = comment_frame(recording.distinct_comments())
    scored = audience.score_comments(classifier, comments).assign(voice=1.0)
    has_time = scored["time_s"].notna()
    scored.loc[has_time, "voice"] = voices_within(scored[has_time], _SHARES_WINDOW_S)
    timed = scored[has_time]
    duration_s = max(recording.duration_s, int(timed["time_s"].to_numpy().max(initial=0)) + 1)
    missing = [(start, min(end, duration_s)) for start, end in recording.missing_segments()]
    top = top or _FEWEST_HIGHLIGHTS + int(duration_s // _ONE_MORE_EACH_S)
    scan = Scan(timed, missing) if len(timed) else None
    highlights = {kind: list(_highlights(timed, scan, kind, top)) if scan else [] for kind in KINDS}
    peaks = [
        {"sentiment": sentiment, **peak}
        for kind, sentiment in _PEAK_SENTIMENTS.items()
        for peak in highlights[kind]
        if not peak["weak"]
    ]
    apart = {
        "paid": int(comments["paid"].sum()),
        "unscored": len(comments) - len(scored),
        "untimed": len(scored) - len(timed),
        "without_sender": int((scored["sender"] == "").sum()),
    }
    voices = _totals(scored["sentiment"], SENTIMENTS, scored["voice"])
    reactions = _totals(scored["reaction"], REACTIONS, scored["voice"])
    video = {
        "video": recording.video,
        "title": recording.title,
        "platform": recording.platform,
        "duration_s": duration_s,
        "comments": len(comments),
        **apart,
        "missing_segments": [{"start_s": start, "end_s": end} for start, end in missing],
        "notes": list(_notes(recording, missing, apart)),
        "counts": _totals(scored["sentiment"], SENTIMENTS),
        "voices": voices,
        "reactions": reactions,
        "shares": shares(reactions) | shares(voices),
        "highlights": highlights,
        "peaks": sorted(peaks, key=lambda peak: peak["start_s"]),
        "words": distinctive_words(scored, _WORDS),
        "repeated": most_repeated(scored, _MOST_REPEATED),
        "bins": _bins(timed, duration_s),
    }
    return video, timed


def _totals(
    places: "pd.Series[int]", names: Sequence[str], weights: "pd.Series[float] | None" = None
) -> dict[str, float]:
    totals = np.bincount(places, weights, len(names)).round(2).tolist()
    return dict(zip(names, totals, strict=True))


def _notes(
    recording: Recording, missing: list[tuple[float, float]], apart: dict[str, int]
) -> Iterator[Json]:
    if missing:
        starts, ends = (set(edges) for edges in zip(*missing, strict=True))
        runs = zip(sorted(starts - ends), sorted(ends - starts), strict=False)
        spans = [f"{clock(start)}–{clock(end)}" for start, end in runs]
        named = ", ".join(spans[:_SPANS_NAMED] + ["…"] * (len(spans) > _SPANS_NAMED))
        yield {"note": "missing", "count": len(missing), "spans": named}
    for caveat in dict.fromkeys(recording.caveats):
        # Segments hold what the XML file has no room for.
        if not (caveat == "capped" and recording.segment_s):
            yield {"note": caveat}
    yield from ({"note": name, "count": count} for name, count in apart.items() if count)


def _highlights(timed: pd.DataFrame, scan: Scan, kind: str, top: int) -> Iterator[Json]:
    leads: list[str] = []
    for stretch in scan.peaks(KINDS[kind])[:top]:
        inside = timed.iloc[slice(*timed["time_s"].searchsorted([stretch.start_s, stretch.end_s]))]
        is_own = (inside["reaction"] == KINDS[kind]) | (kind == "busy")
        examples = typical(inside[is_own], _EXAMPLES, kind != "busy", leads)
        leads.append(examples[0]["group"])
        yield {
            **stretch._asdict(),
            "strength": round(stretch.strength, 1),
            "comments": int(is_own.sum()),
            "all_comments": len(inside),
            "people": inside["person"][is_own].nunique(),
            "share": round(float(np.average(is_own, weights=inside["voice"])), 4),
            "examples": examples,
        }


def _bins(timed: pd.DataFrame, duration_s: float) -> list[Json]:
    wanted = np.clip(len(timed) / _COMMENTS_A_BIN, _FEWEST_BINS, _MOST_BINS)
    bin_s = next((width for width in _BINS_S if duration_s / width <= wanted), _BINS_S[-1])
    count = math.ceil(duration_s / bin_s)
    comments = binned(timed, "reaction", np.ones(len(timed)), bin_s, count).sum(axis=1)
    voices, reactions = (
        binned(timed, by, voices_within(timed, bin_s), bin_s, count).round(2).tolist()
        for by in ("sentiment", "reaction")
    )
    return [
        {
            "start_s": number * bin_s,
            "end_s": (number + 1) * bin_s,
            "comments": int(comments[number]),
            "voices": dict(zip(SENTIMENTS, voices[number], strict=False)),
            "reactions": dict(zip(REACTIONS, reactions[number], strict=True)),
        }
        for number in range(count)
    ]
