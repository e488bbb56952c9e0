"""What `/metrics` reports. No label ever holds anything that a client sent."""

from prometheus_client import Counter, Gauge, Histogram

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
MODEL_VERSION = Gauge("tonegate_model_info", "The version being served.", ["model", "version"])
MODEL_STALE = Gauge("tonegate_model_stale", "1 while an alias cannot be followed.", ["model"])
