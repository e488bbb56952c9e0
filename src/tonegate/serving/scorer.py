"""One version of one model, behind its queues."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from itertools import chain
from typing import Any
from urllib.parse import quote

from tonegate.runtime.classifier import Classifier
from tonegate.serving import metrics
from tonegate.serving.batching import Batcher

Result = dict[str, Any]

VERSION_HEADER = "X-Model-Version"
_WARM_UP = "Thank you for the careful edit to this page; the second table reads much better now."
_INLINE_SECONDS = 0.01
# Scoring a text costs about this many characters more than its length.
_TEXT_OVERHEAD = 40
# About how many times an explanation scores its text.
_EXPLAIN_PASSES = 20


class Scorer:
    """A request holds one scorer from start to end, so its reply comes from one version."""

    def __init__(self, name: str, classifier: Classifier) -> None:
        self.name = name
        self.classifier = classifier
        self.tag = f"{quote(name)}/{classifier.version}"
        # The first run is slower than the rest, and proves that this version works.
        classifier.scores([_WARM_UP])
        started = time.perf_counter()
        classifier.scores([_WARM_UP])
        pace = (time.perf_counter() - started) / _work([_WARM_UP])
        self._predictions = Batcher(
            partial(_predict, name, classifier),
            seconds_per_work=pace,
            inline_seconds=_INLINE_SECONDS,
        )
        self._explanations = Batcher(
            partial(_explain, name, classifier), seconds_per_work=pace * _EXPLAIN_PASSES
        )

    async def predict(self, texts: Sequence[str]) -> list[Result]:
        return await self._predictions.submit(texts, _work(texts))

    async def explain(self, texts: Sequence[str], label: str | None) -> list[Result]:
        return await self._explanations.submit([(text, label) for text in texts], _work(texts))


def _work(texts: Sequence[str]) -> int:
    return sum(map(len, texts)) + _TEXT_OVERHEAD * max(len(texts), 1)


def _predict(name: str, classifier: Classifier, texts: list[str]) -> list[Result]:
    scores = classifier.scores(texts)
    labels, decisions = classifier.labels, classifier.decide(scores)
    results: list[Result] = [
        {
            "scores": None if math.isnan(row[0]) else dict(zip(labels, row, strict=True)),
            "predicted": predicted,
        }
        for row, predicted in zip(scores.astype(float).round(6).tolist(), decisions, strict=True)
    ]
    if (actions := classifier.actions(scores)) is not None:
        for result, action in zip(results, actions, strict=True):
            result["action"] = action
    metrics.BATCH_TEXTS.labels(name).observe(len(texts))
    for label, count in Counter(chain.from_iterable(decisions)).items():
        metrics.DECISIONS.labels(name, label).inc(count)
    return results


def _explain(
    name: str, classifier: Classifier, asked: list[tuple[str, str | None]]
) -> list[Result]:
    results = _predict(name, classifier, [text for text, _ in asked])
    for result, (text, label) in zip(results, asked, strict=True):
        result["spans"] = [asdict(span) for span in classifier.explain(text, label)]
    return results
