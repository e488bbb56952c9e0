"""Finds the stretches where a reaction, or the number of comments, stands out from the rest.

A scan statistic: windows of several lengths are scored by a log-likelihood ratio, of the
reaction's share (which works where a platform caps volume) or of its rate (which works where
the whole video has that reaction). Arrays here have a value for each second of the video.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from tonegate.danmaku.timeline.audience import FEELINGS, Floats, binned, voices_within

_WINDOWS_S = (5, 10, 20, 40)
_MIN_VOICES, _MIN_WEAK_VOICES = 5, 3
_MIN_WEAK_STRENGTH = 2
_MIN_SHARE_GAIN, _MIN_RARE_SHARE_GAIN = 0.1, 0.04
_MIN_RATE_GAIN, _MIN_BUSY_GAIN = 2, 1.5
_MIN_SHARE_KEPT = 0.8
_JOIN_GAP_S = 5
_LONGEST_S = 60
_QUIET_S = 30
# Added to the log of the number of places tried; sets how often chance alone makes a peak.
_CAUTION = 4


class Stretch(NamedTuple):
    start_s: int
    end_s: int
    strength: float
    weak: bool


class Scan:
    """One video's timed comments, of which there is at least one, ready to be searched."""

    def __init__(self, timed: pd.DataFrame, missing: Sequence[tuple[float, float]]) -> None:
        self._timed = timed
        times = timed["time_s"].to_numpy()
        length_s = int(times[-1]) + 1
        # By window length, shaped (seconds, reactions).
        self._voices = {
            window_s: binned(timed, "reaction", voices_within(timed, window_s), 1, length_s)
            for window_s in _WINDOWS_S
        }
        # Stretches without any comment may be missing segments, and must not lower the usual rate.
        heard = np.isin(np.arange(length_s) // _QUIET_S, times // _QUIET_S)
        self._threshold = math.log(max(heard.sum() / 10, 1)) + _CAUTION
        # A missing segment may still have the XML file's few comments, so it has its own rate.
        is_missing = np.zeros(length_s, bool)
        for start_s, end_s in missing:
            is_missing[int(start_s) : int(end_s)] = True
        # iQiyi's segments run into the first second of the next.
        is_missing[1:] &= is_missing[:-1].copy()
        everyone = self._voices[_WINDOWS_S[0]].sum(axis=1)
        rates = [
            everyone[own].sum() / max(heard[own].sum(), 1) for own in (is_missing, ~is_missing)
        ]
        usual = np.where(is_missing, *rates)
        # The part of all voices that each second would have in an even video.
        self._expected = usual / usual[heard].sum()

    def peaks(self, reaction: int | None) -> list[Stretch]:
        """For one reaction, or with None the busiest. Strongest first, and none overlapping."""
        candidates = []
        for window_s, voices in self._voices.items():
            strengths = self._strengths(voices, reaction, window_s)
            candidates += [
                Stretch(
                    start, start + window_s, strengths[start], strengths[start] < self._threshold
                )
                for start in np.flatnonzero(strengths >= _MIN_WEAK_STRENGTH).tolist()
            ]
        own = self._timed if reaction is None else self._timed[self._timed["reaction"] == reaction]
        return [_trimmed(peak, own["time_s"].to_numpy()) for peak in _strongest(candidates)]

    def _strengths(self, voices: Floats, reaction: int | None, window_s: int) -> Floats:
        """For the window that starts at each second."""
        everyone = voices.sum(axis=1)
        own = everyone if reaction is None else voices[:, reaction]
        inside, total = _in_windows(own, window_s), _in_windows(everyone, window_s)
        outside, total_outside = own.sum() - inside, everyone.sum() - total
        expected = _in_windows(np.pad(self._expected, (0, window_s), "edge"), window_s)
        expected = expected[: len(own)].clip(1e-9, 0.5)
        by_rate = _surprise(inside, own.sum() + 1, expected)
        gain = inside / ((outside + 1) * expected / (1 - expected))
        if reaction is None:
            strengths = by_rate * (gain >= _MIN_BUSY_GAIN)
        else:
            share = inside / np.maximum(total, 1e-9)
            usual_share = (outside + 1) / (total_outside + 3)
            # With few comments elsewhere the usual share is uncertain, so both sides are tested
            # against their pooled share; an audience that speaks only here, against an even split.
            pooled = (own.sum() + 1) / (everyone.sum() + 3)
            by_share = np.where(
                (total_outside < _MIN_VOICES) & (share > 0.5),
                _surprise(inside, total, np.maximum(usual_share, 1 / 3)),
                _surprise(inside, total, pooled)
                + _surprise(outside + 1, total_outside + 3, pooled),
            )
            # A rush of comments is a peak only for its leading feeling, if that keeps its share.
            leading = np.max([_in_windows(voices[:, each], window_s) for each in FEELINGS], axis=0)
            surges = (inside >= leading) & (share >= np.minimum(_MIN_SHARE_KEPT * usual_share, 0.5))
            # A rare reaction also stands out at three times its usual share.
            least_gain = np.clip(2 * usual_share, _MIN_RARE_SHARE_GAIN, _MIN_SHARE_GAIN)
            strengths = np.maximum(
                by_share * (share >= usual_share + least_gain),
                by_rate * (surges & (gain >= _MIN_RATE_GAIN)),
            )
        # Three or four voices are weak, however rare they are. The 1e-6 allows for rounding.
        enough = [inside + 1e-6 >= least for least in (_MIN_VOICES, _MIN_WEAK_VOICES)]
        weak = np.minimum(strengths, self._threshold - 0.1)
        return np.asarray(np.select(enough, [strengths, weak]))


def _in_windows(values: Floats, window_s: int) -> Floats:
    return np.convolve(values, np.ones(window_s))[window_s - 1 :]


def _surprise(hits: Floats, trials: Floats, expected: Floats | float) -> Floats:
    """The binomial log-likelihood ratio of the share seen against the one expected."""
    seen = np.clip(hits / np.maximum(trials, 1e-9), 1e-9, 1 - 1e-9)
    return trials * (
        seen * np.log(seen / expected) + (1 - seen) * np.log((1 - seen) / (1 - expected))
    )


def _strongest(candidates: list[Stretch]) -> list[Stretch]:
    """Each window, strongest first, starts a peak or lengthens the one beside it."""
    peaks: list[Stretch] = []
    owners = np.full(max((window.end_s for window in candidates), default=0) + _JOIN_GAP_S + 1, -1)
    for window in sorted(candidates, key=lambda window: -window.strength):
        if owners[window.start_s : window.end_s].max() >= 0:
            continue
        near = owners[max(window.start_s - _JOIN_GAP_S - 1, 0) : window.end_s + _JOIN_GAP_S + 1]
        owner = int(near[near >= 0].min(initial=len(peaks)))
        if owner == len(peaks):
            peaks.append(window)
        elif window.weak:
            continue
        else:
            peak = peaks[owner]
            start_s, end_s = min(peak.start_s, window.start_s), max(peak.end_s, window.end_s)
            if end_s - start_s <= _LONGEST_S:
                peaks[owner] = Stretch(start_s, end_s, peak.strength + window.strength, False)
            else:
                owner = len(peaks)
                peaks.append(window)
        owners[peaks[owner].start_s : peaks[owner].end_s] = owner
    return sorted(peaks, key=lambda peak: -peak.strength)


def _trimmed(peak: Stretch, times: Floats) -> Stretch:
    first, after = times.searchsorted([peak.start_s, peak.end_s])
    start_s, end_s = int(times[first]), int(times[after - 1]) + 1
    return Stretch(start_s, end_s, float(peak.strength), bool(peak.weak))
