"""Finds the stretches where a sentiment stands out from the rest of the video.

A scan statistic: windows of several lengths are scored by a log-likelihood ratio, of the
sentiment's share (which works where a platform caps volume) or of its rate (which works where
the whole video has that sentiment).
"""

import math
from typing import NamedTuple

import numpy as np

from tonegate.danmaku.timeline.audience import Audience, Floats

_WINDOWS_S = (5, 10, 20, 40)
_MIN_VOICES = 5
_MIN_SHARE_GAIN = 0.1
_MIN_RATE_GAIN = 2
_JOIN_GAP_S = 5
_MAX_PEAKS = 8
# Added to the log of the number of places tried; sets how often chance alone makes a peak.
_CAUTION = 4


class Stretch(NamedTuple):
    start_s: int
    end_s: int
    strength: float


def find_peaks(audience: Audience, sentiment: int) -> list[Stretch]:
    """The strongest stretches for one sentiment, none overlapping."""
    if not len(audience.times):
        return []
    length_s = int(audience.times[-1]) + 1
    # Stretches without any comment may be missing segments, and must not lower the usual rate.
    busy_s = min(30 * len(np.unique(audience.times // 30)), length_s)
    threshold = math.log(max(busy_s / 10, 1)) + _CAUTION
    candidates = []
    for window_s in _WINDOWS_S:
        voices = audience.tally(audience.voices(window_s), 1, length_s)
        strengths = _strengths(voices[:, sentiment], voices.sum(axis=1), window_s, busy_s)
        candidates += [
            Stretch(start, start + window_s, float(strengths[start]))
            for start in np.flatnonzero(strengths >= threshold).tolist()
        ]
    own_times = audience.times[audience.sentiments == sentiment]
    return [_trimmed(peak, own_times) for peak in _strongest(candidates, length_s)]


def _strengths(own: Floats, everyone: Floats, window_s: int, busy_s: int) -> Floats:
    """For the window that starts at each second."""
    inside, total = (np.convolve(v, np.ones(window_s))[window_s - 1 :] for v in (own, everyone))
    outside, total_outside = own.sum() - inside, everyone.sum() - total
    share = inside / np.maximum(total, 1e-9)
    usual_share = (outside + 1) / (total_outside + 3)
    # With few comments elsewhere the usual share is uncertain, so both sides are tested against
    # their pooled share; an audience that speaks only here is compared with an even split.
    pooled = (own.sum() + 1) / (everyone.sum() + 3)
    by_share = np.where(
        (total_outside < _MIN_VOICES) & (share > 0.5),
        _surprise(inside, total, np.maximum(usual_share, 1 / 3)),
        _surprise(inside, total, pooled) + _surprise(outside + 1, total_outside + 3, pooled),
    )
    usual = (outside + 1) * window_s / max(busy_s - window_s, window_s)
    by_rate = _surprise(inside, own.sum() + 1, window_s / max(busy_s, 2 * window_s))
    stands_out = share >= usual_share + _MIN_SHARE_GAIN
    # A rush of comments is a peak only for the sentiment that most of them have.
    surges = (inside >= _MIN_RATE_GAIN * usual) & (share > 0.5)
    strengths = np.maximum(by_share * stands_out, by_rate * surges)
    return np.where(inside >= _MIN_VOICES - 1e-6, strengths, 0)


def _surprise(hits: Floats, trials: Floats, expected: Floats | float) -> Floats:
    """The binomial log-likelihood ratio of the share seen against the one expected."""
    seen = np.clip(hits / np.maximum(trials, 1e-9), 1e-9, 1 - 1e-9)
    return trials * (
        seen * np.log(seen / expected) + (1 - seen) * np.log((1 - seen) / (1 - expected))
    )


def _strongest(candidates: list[Stretch], length_s: int) -> list[Stretch]:
    taken = np.zeros(length_s + max(_WINDOWS_S), bool)
    chosen = []
    for stretch in sorted(candidates, key=lambda stretch: -stretch.strength):
        if not taken[stretch.start_s : stretch.end_s].any():
            taken[stretch.start_s : stretch.end_s] = True
            chosen.append(stretch)
    joined: list[Stretch] = []
    for stretch in sorted(chosen):
        if joined and stretch.start_s - joined[-1].end_s <= _JOIN_GAP_S:
            last = joined.pop()
            stretch = Stretch(last.start_s, stretch.end_s, last.strength + stretch.strength)
        joined.append(stretch)
    return sorted(joined, key=lambda stretch: -stretch.strength)[:_MAX_PEAKS]


def _trimmed(peak: Stretch, times: Floats) -> Stretch:
    first, after = times.searchsorted([peak.start_s, peak.end_s])
    return Stretch(int(times[first]), int(times[after - 1]) + 1, peak.strength)
