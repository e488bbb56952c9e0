"""What one request may hold, and how much work may wait. docs/limits.md states the same."""

import math
from typing import NamedTuple

MEBIBYTE = 2**20

JSON_BYTES = 8 * MEBIBYTE
UPLOAD_BYTES = 256 * MEBIBYTE
UNPACKED_BYTES = 1024 * MEBIBYTE
TEXT_CHARACTERS = 100_000
PREDICT_TEXTS = 1_000
EXPLAIN_TEXTS = 64
PERSPECTIVE_BATCH_CALLS = 1_000
FILES_AT_ONCE = 2
CAPTURED_CHARACTERS = 10_000


class Queue(NamedTuple):
    """For requests below `characters`. More waiting work than `wait_seconds` gets a 429."""

    characters: float
    wait_seconds: float
    batch_seconds: float


# Large batches score more quickly, and those who send much can wait for one.
QUEUES = (Queue(5_000, 2, 0.05), Queue(100_000, 10, 0.5), Queue(math.inf, 30, 1))

STALL_SECONDS = 20.0
SLOWEST_BYTES_A_SECOND = 1_000
# Longer than the idle time of common proxies, so that none reuses a connection as it closes.
KEEP_ALIVE_SECONDS = 75
# Within the ten seconds after which Docker kills a container.
SHUTDOWN_SECONDS = 7
