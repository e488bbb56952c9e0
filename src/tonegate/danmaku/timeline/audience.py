"""One video's comments with their sentiments, and the weights that keep floods in check."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tonegate.danmaku.formats.comments import MAX_VIDEO_S
from tonegate.runtime.classifier import Classifier
from tonegate.runtime.errors import TonegateError

SENTIMENTS = ("positive", "negative", "neutral")

Floats = NDArray[np.float64]

_SYMBOLS = re.compile(r"[\W_]+")
_REPEATS = re.compile(r"(\D{1,12}?)\1+")
_DIGIT_RUNS = re.compile(r"(\d)\1\1+")
_LONGEST_FORM = 200


def check_labels(classifier: Classifier) -> None:
    if not {"positive", "negative"} <= set(classifier.labels):
        raise TonegateError(
            "A timeline needs a model with the labels 'positive' and 'negative', such as "
            f"--model danmaku. This one has: {', '.join(classifier.labels)}."
        )


def score_comments(classifier: Classifier, comments: pd.DataFrame) -> pd.DataFrame:
    """The comments that have a score, with `sentiment`, `confidence`, `group` and `person`."""
    which, distinct = pd.factorize(comments["text"])
    texts = distinct.tolist()
    scores = classifier.scores(texts)
    flags = classifier.flags(scores)
    positive, negative = (flags[:, classifier.labels.index(name)] for name in SENTIMENTS[:2])
    sentiments = np.select([positive & ~negative, negative & ~positive], [0, 1], 2)
    forms = classifier.windower.normaliser.normalise_words(["".join(t.split()) for t in texts])
    groups = pd.factorize(np.array([_without_repeats(form) for form in forms], object))[0]
    senders = pd.factorize(comments["sender"])[0]
    # Where the sender is unknown, each comment is taken for a different person's.
    strangers = len(comments) + np.arange(len(comments))
    scored = comments.assign(
        sentiment=sentiments[which],
        confidence=scores.max(axis=1)[which],
        group=groups[which],
        person=np.where(comments["sender"] == "", strangers, senders),
    )
    return scored[scored["confidence"].notna()]


def _without_repeats(form: str) -> str:
    """The same for 2333 and 2333333, and for 好看 and 好看好看！"""
    words = (_SYMBOLS.sub("", form) or form)[:_LONGEST_FORM]
    return _DIGIT_RUNS.sub(r"\1\1", _REPEATS.sub(r"\1", words))


@dataclass(frozen=True)
class Audience:
    """The scored comments that have a time, in time order."""

    times: Floats
    sentiments: NDArray[np.int64]
    people: NDArray[np.int64]

    @classmethod
    def of(cls, scored: pd.DataFrame) -> "Audience":
        return cls(*(scored[name].to_numpy() for name in ("time_s", "sentiment", "person")))

    def voices(self, window_s: float) -> Floats:
        """A weight a comment, such that nobody's add up to more than 1 within any such window."""
        places = self.people * (4.0 * MAX_VIDEO_S) + self.times
        order = places.argsort(kind="stable")
        places = places[order]
        after = places.searchsorted(places + window_s, "right")
        weights = np.empty(len(places))
        weights[order] = 1 / (after - places.searchsorted(places - window_s))
        return weights

    def tally(self, weights: Floats, bin_s: float, bins: int) -> Floats:
        """Summed weights: a row a stretch of `bin_s` seconds, a column a sentiment."""
        cells = (self.times // bin_s).astype(np.int64) * len(SENTIMENTS) + self.sentiments
        totals = np.bincount(cells, weights, bins * len(SENTIMENTS))
        return totals.astype(np.float64).reshape(bins, len(SENTIMENTS))
