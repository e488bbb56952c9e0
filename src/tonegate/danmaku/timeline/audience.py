"""One video's comments with their reactions, and the weights that keep floods in check."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tonegate.danmaku.formats.comments import MAX_VIDEO_S
from tonegate.danmaku.timeline.sorrow import is_sorrow
from tonegate.runtime.classifier import Classifier
from tonegate.runtime.errors import TonegateError

# The model's labels. A reaction is the label in the same place, unless the comment is sorrow.
SENTIMENTS = ("positive", "negative", "neutral")
REACTIONS = ("liked", "disliked", "other", "moved")
LIKED, DISLIKED, OTHER, MOVED = range(len(REACTIONS))
FEELINGS = (LIKED, DISLIKED, MOVED)

Floats = NDArray[np.float64]

_SYMBOLS = re.compile(r"[\W_]+")
_REPEATS = re.compile(r"(\D{1,12}?)\1+")
_DIGIT_RUNS = re.compile(r"(\d)\1\1+")
_LONGEST_GROUP = 200
_TEXTS_OF_A_PLACEHOLDER = 10


def check_labels(classifier: Classifier) -> None:
    if not {"positive", "negative"} <= set(classifier.labels):
        raise TonegateError(
            "A timeline needs a model with the labels 'positive' and 'negative', such as "
            f"--model danmaku. This one has: {', '.join(classifier.labels)}."
        )


def score_comments(classifier: Classifier, comments: pd.DataFrame) -> pd.DataFrame:
    """The comments that have a score, with these columns added:

    `normalised` is the text as the model reads it, and `group` is that without repeats.
    `sentiment` and `reaction` are places in SENTIMENTS and REACTIONS, and `confidence` says how
    sure the reaction is. `person` numbers the senders.
    """
    which, distinct = pd.factorize(comments["text"])
    texts = distinct.tolist()
    scores = classifier.scores(texts)
    flags = classifier.flags(scores)
    positive, negative = (flags[:, classifier.labels.index(name)] for name in SENTIMENTS[:2])
    sentiments = np.select([positive & ~negative, negative & ~positive], [LIKED, DISLIKED], OTHER)
    normalised = classifier.windower.normaliser.normalise_texts(texts)
    moved = np.fromiter(map(is_sorrow, normalised), bool)
    by_text = pd.DataFrame(
        {
            "normalised": pd.Series(normalised, dtype="str"),
            "group": pd.Series(map(_without_repeats, normalised), dtype="str"),
            "sentiment": sentiments,
            "reaction": np.where(moved, MOVED, sentiments),
            "confidence": np.where(moved, 1, scores.max(axis=1)),
        }
    )
    # Some tools write one made-up sender into every row.
    if comments["sender"].nunique() == 1 and by_text["group"].nunique() >= _TEXTS_OF_A_PLACEHOLDER:
        comments = comments.assign(sender="")
    # Where the sender is unknown, each comment is taken for a different person's.
    strangers = len(comments) + np.arange(len(comments))
    people = np.where(comments["sender"] == "", strangers, pd.factorize(comments["sender"])[0])
    scored = comments.join(by_text.iloc[which].set_axis(comments.index)).assign(person=people)
    return scored[scored["confidence"].notna()]


def _without_repeats(normalised: str) -> str:
    """The same for 2333 and 2333333, and for 好看 and 好看好看！"""
    words = (_SYMBOLS.sub("", normalised) or normalised)[:_LONGEST_GROUP]
    return _DIGIT_RUNS.sub(r"\1\1", _REPEATS.sub(r"\1", words))


def voices_within(timed: pd.DataFrame, window_s: float) -> Floats:
    """A weight a comment, such that nobody's add up to more than 1 within any such window."""
    # One line on which each person has a stretch of their own, far from the next person's.
    places = (timed["person"] * (4.0 * MAX_VIDEO_S) + timed["time_s"]).to_numpy()
    order = places.argsort(kind="stable")
    places = places[order]
    after = places.searchsorted(places + window_s, "right")
    weights = np.empty(len(places))
    weights[order] = 1 / (after - places.searchsorted(places - window_s))
    return weights


def binned(timed: pd.DataFrame, by: str, weights: Floats, bin_s: float, bins: int) -> Floats:
    """Summed weights, shaped (bins, reactions). `by` is "reaction" or "sentiment"."""
    cells = (timed["time_s"] // bin_s).astype(np.int64) * len(REACTIONS) + timed[by]
    totals = np.bincount(cells, weights, bins * len(REACTIONS))
    return totals.astype(np.float64).reshape(bins, len(REACTIONS))
