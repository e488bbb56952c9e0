"""Counts what was decided and, if asked to, captures comments for review.

A request only leaves a note. The notes are read together, which costs far less.
"""

import logging
import threading
from collections import Counter, defaultdict, deque
from enum import IntEnum
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.random import default_rng
from numpy.typing import NDArray

from tonegate.feedback.store import FeedbackError, FeedbackStore, Reason
from tonegate.runtime.classifier import Classifier, Scores
from tonegate.runtime.policy import Verdicts
from tonegate.serving import limits, metrics
from tonegate.serving.options import Capture

_READ_SECONDS = 1.0
_EXPIRE_EVERY_READS = 60
_MOST_NOTES = 100_000
# More than people could review. It bounds the cost of writing, however heavy the traffic.
_MOST_CAPTURED_A_READ = 100
# A score is uncertain if its odds are within this factor of a threshold's, or of another class's.
_CLOSE_ODDS = 2

log = logging.getLogger(__name__)


class Use(IntEnum):
    """What may be done with a text, beside answering."""

    # A comment's sentences, and what is typed to be explained, are not traffic.
    NONE = 0
    COUNT = 1
    CAPTURE = 2


class Note(NamedTuple):
    """A batch that was scored."""

    texts: list[str]
    uses: list[Use]
    verdicts: Verdicts


class Traffic:
    def __init__(self, store: FeedbackStore, capture: Capture | None) -> None:
        self.store = store
        self.capture = capture
        self._notes: deque[tuple[str, Classifier, Note]] = deque(maxlen=_MOST_NOTES)
        self._reading = threading.Lock()
        self._random = default_rng()
        self._failing = False

    def leave(self, name: str, classifier: Classifier, note: Note) -> None:
        self._notes.append((name, classifier, note))

    def keep_reading(self, stop: threading.Event) -> None:
        reads = 0
        while not stop.wait(_READ_SECONDS):
            self.read_notes(expire=reads % _EXPIRE_EVERY_READS == 0)
            reads += 1

    def read_notes(self, expire: bool = False) -> None:
        with self._reading:
            by_model = defaultdict(list)
            for _ in range(len(self._notes)):
                name, classifier, note = self._notes.popleft()
                by_model[name, classifier].append(note)
            for (name, classifier), notes in by_model.items():
                _count(name, classifier, notes)
            try:
                for (name, classifier), notes in by_model.items():
                    self._capture(name, classifier, notes)
                if expire:
                    self.store.expire()
            except FeedbackError as error:
                if not self._failing:
                    log.warning("%s", error)
                self._failing = True
            else:
                self._failing &= not by_model

    def _capture(self, name: str, classifier: Classifier, notes: list[Note]) -> None:
        if not (capture := self.capture):
            return
        texts = [text for note in notes for text in note.texts]
        scores = np.concatenate([note.verdicts.scores for note in notes])
        allowed = (_uses(notes) == Use.CAPTURE) & ~np.isnan(scores[:, 0])
        allowed &= np.fromiter(map(len, texts), int) <= limits.CAPTURED_CHARACTERS
        drawn = self._random.random(len(texts)) < capture.random_share
        # Half each, so that neither kind can crowd out the other.
        kinds: list[tuple[Reason, NDArray[np.bool_], int]] = [
            ("random", drawn, capture.rows // 2),
            ("uncertain", _uncertain(classifier, scores), -(-capture.rows // 2)),
        ]
        for reason, chosen, most in kinds:
            if len(rows := (allowed & chosen).nonzero()[0]):
                rows = np.sort(self._random.permutation(rows)[:_MOST_CAPTURED_A_READ])
                kept, task = [texts[row] for row in rows], classifier.manifest.task
                self.store.capture(name, task, reason, kept, most, capture.days)


def _uses(notes: list[Note]) -> NDArray[np.int8]:
    return np.fromiter((use for note in notes for use in note.uses), np.int8)


def _count(name: str, classifier: Classifier, notes: list[Note]) -> None:
    counted = _uses(notes) >= Use.COUNT
    scores = np.concatenate([note.verdicts.scores for note in notes])[counted]
    flags = np.concatenate([note.verdicts.flags for note in notes])[counted]
    for label, own, flagged in zip(classifier.labels, scores.T, flags.T, strict=True):
        metrics.SCORES.observe(name, label, own[~np.isnan(own)])
        metrics.DECISIONS.labels(name, label).inc(int(flagged.sum()))
    if notes[0].verdicts.actions is not None:
        every = (action for note in notes for action in note.verdicts.actions or ())
        actions = Counter(compress(every, counted.tolist()))
    else:
        scored = int((~np.isnan(scores[:, 0])).sum())
        is_multi_label = classifier.manifest.kind == "multi_label"
        blocked = int(flags.any(axis=1).sum()) if is_multi_label else 0
        actions = Counter(allow=scored - blocked, block=blocked, unscored=len(scores) - scored)
    for action in ("allow", "review", "block", "unscored"):
        metrics.ACTIONS.labels(name, action).inc(actions[action])
    sizes = metrics.BATCH_TEXTS.labels(name)
    for note in notes:
        sizes.observe(len(note.texts))


def _uncertain(classifier: Classifier, scores: Scores) -> NDArray[np.bool_]:
    """In a review band, or close to another decision."""
    block, review = (
        np.array([*own.values()]) for own in (classifier.rule.block, classifier.rule.review)
    )
    in_band = (scores >= review) & (scores < block)
    if classifier.manifest.kind == "multi_class":
        ranked = np.sort(scores, axis=1)
        return np.asarray(in_band.any(axis=1) | (ranked[:, -1] < _CLOSE_ODDS * ranked[:, -2]))
    above, below = scores * (1 - block), block * (1 - scores)
    close = (above < _CLOSE_ODDS * below) & (below < _CLOSE_ODDS * above)
    return np.asarray((in_band | close).any(axis=1))
