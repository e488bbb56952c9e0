"""What `/metrics` reports. No label ever holds anything that a client sent."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from prometheus_client import REGISTRY, Counter, Gauge, Histogram
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector


class ScoreHistogram(Collector):
    """Takes whole arrays. The library's own would cost more for each score than a quick model."""

    _EDGES = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, np.inf])

    def __init__(self) -> None:
        self._totals: dict[tuple[str, str], tuple[NDArray[np.int64], float]] = {}
        REGISTRY.register(self)

    def observe(self, model: str, label: str, scores: NDArray[np.float32]) -> None:
        counts = np.bincount(self._EDGES.searchsorted(scores), minlength=len(self._EDGES)).cumsum()
        earlier, total = self._totals.get((model, label), (0, 0.0))
        self._totals[model, label] = earlier + counts, total + float(scores.sum())

    def collect(self) -> Iterator[HistogramMetricFamily]:
        family = HistogramMetricFamily("tonegate_score", "Scores given.", labels=["model", "label"])
        edges = [*map(str, self._EDGES[:-1]), "+Inf"]
        for names, (counts, total) in list(self._totals.items()):
            family.add_metric(names, list(zip(edges, counts.tolist(), strict=True)), total)
        yield family


REQUESTS = Counter("tonegate_requests", "Requests answered.", ["route", "status"])
REQUEST_SECONDS = Histogram(
    "tonegate_request_seconds",
    "Time to answer a request.",
    ["route"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60),
)
BATCH_TEXTS = Histogram(
    "tonegate_batch_texts", "Texts scored together.", ["model"], buckets=(1, 4, 16, 64, 256, 1024)
)
DECISIONS = Counter("tonegate_decisions", "Texts that were given a label.", ["model", "label"])
ACTIONS = Counter("tonegate_actions", "Texts by action.", ["model", "action"])
SCORES = ScoreHistogram()
MODEL_VERSION = Gauge("tonegate_model_info", "The version being served.", ["model", "version"])
MODEL_STALE = Gauge("tonegate_model_stale", "1 while an alias cannot be followed.", ["model"])
POLICY_STALE = Gauge("tonegate_policy_stale", "1 while an edited policy is broken.", ["model"])
