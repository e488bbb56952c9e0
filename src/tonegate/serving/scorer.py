"""One version of one model under one policy, behind its queues."""

import math
import time
from bisect import bisect
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any
from urllib.parse import quote

from tonegate.common.language import unsupported_languages
from tonegate.runtime.classifier import Classifier
from tonegate.runtime.policy import Verdicts
from tonegate.serving import limits
from tonegate.serving.batching import BatchQueue
from tonegate.serving.traffic import Note, Traffic, Use

Result = dict[str, Any]

VERSION_HEADER = "X-Model-Version"
_WARM_UP = "Thank you for the careful edit to this page; the second table reads better now. " * 4
_INLINE_SECONDS = 0.01
# Scoring a text costs about this many characters more than its length.
_TEXT_OVERHEAD = 40
# About how many times an explanation scores its text.
_EXPLAIN_PASSES = 20


class Scorer:
    """A request holds one scorer from start to end, so its reply comes from one version.

    Requests of each size have queues of their own, so that long ones never hold up short ones.
    """

    def __init__(self, name: str, classifier: Classifier, traffic: Traffic) -> None:
        self.name = name
        self.classifier = classifier
        self.tag = f"{quote(name)}/{classifier.version}"
        # Proves that this version works. The pace holds only until a real batch has been timed.
        seconds = min(_seconds_to_score(classifier) for _ in range(3))
        pace = seconds / _work([_WARM_UP])
        predict = partial(_predict, name, classifier, traffic)
        self._predictions = [
            BatchQueue(predict, pace, own, _INLINE_SECONDS) for own in limits.QUEUES
        ]
        self._explanations = [
            BatchQueue(partial(_explain, classifier), pace * _EXPLAIN_PASSES, own)
            for own in limits.QUEUES
        ]

    async def predict(
        self, comments: Sequence[str], do_not_store: bool, sentences: Sequence[str] = ()
    ) -> list[Result]:
        """A result for each comment, and then for each sentence."""
        use = Use.COUNT if do_not_store else Use.CAPTURE
        asked = [(text, use) for text in comments] + [(text, Use.NONE) for text in sentences]
        return await _submit(self._predictions, asked)

    async def explain(self, texts: Sequence[str], label: str | None) -> list[Result]:
        return await _submit(self._explanations, [(text, label) for text in texts])


async def _submit(
    queues: list[BatchQueue[tuple[str, Any], Result]], asked: list[tuple[str, Any]]
) -> list[Result]:
    work = _work([text for text, _ in asked])
    size_class = bisect([bounds.characters for bounds in limits.QUEUES], work)
    return await queues[size_class].submit(asked, work)


def _seconds_to_score(classifier: Classifier) -> float:
    started = time.perf_counter()
    classifier.scores([_WARM_UP])
    return time.perf_counter() - started


def _work(texts: Sequence[str]) -> int:
    return sum(map(len, texts)) + _TEXT_OVERHEAD * max(len(texts), 1)


def _predict(
    name: str, classifier: Classifier, traffic: Traffic, asked: list[tuple[str, Use]]
) -> list[Result]:
    texts = [text for text, _ in asked]
    verdicts = classifier.judge(texts)
    traffic.leave(name, classifier, Note(texts, [use for _, use in asked], verdicts))
    return _results(classifier, texts, verdicts)


def _explain(classifier: Classifier, asked: list[tuple[str, str | None]]) -> list[Result]:
    texts = [text for text, _ in asked]
    results = _results(classifier, texts, classifier.judge(texts))
    for result, (text, label) in zip(results, asked, strict=True):
        result["spans"] = [asdict(span) for span in classifier.explain(text, label)]
    return results


def _results(classifier: Classifier, texts: list[str], verdicts: Verdicts) -> list[Result]:
    rows, labels = verdicts.scores.astype(float).round(6).tolist(), verdicts.labels
    results: list[Result] = [
        {
            "scores": None if math.isnan(row[0]) else dict(zip(labels, row, strict=True)),
            "predicted": predicted,
        }
        for row, predicted in zip(rows, verdicts.predicted, strict=True)
    ]
    for field, values in (("action", verdicts.actions), ("rule", verdicts.rules)):
        for result, value in zip(results, values or (), strict=False):
            result[field] = value
    for result, language in zip(results, unsupported_languages(classifier, texts), strict=True):
        if language:
            result["unsupported_language"] = language
    return results
