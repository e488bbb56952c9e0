import asyncio
import threading

import pytest

from tonegate.serving.batching import LANES, BatchQueue
from tonegate.serving.limits import QUEUES
from tonegate.serving.wire import ApiError


def batches_run(seconds_per_work):
    batches = []

    def run(items):
        batches.append(items)
        return [-item for item in items]

    async def ask():
        batcher = BatchQueue(run, seconds_per_work, bounds=QUEUES[0], inline_seconds=0.004)
        return await asyncio.gather(*(batcher.submit([item], 1) for item in range(10)))

    assert asyncio.run(ask()) == [[-item] for item in range(10)]
    return batches


def test_a_quick_model_takes_waiting_requests_together():
    assert batches_run(1e-4) == [list(range(10))]


def test_a_slow_model_takes_them_singly():
    assert len(batches_run(0.1)[0]) == 1


def test_overload_is_refused_at_once_and_then_passes():
    release = threading.Event()

    async def ask():
        batcher = BatchQueue(lambda items: release.wait() and items, 0.5, bounds=QUEUES[0])
        asked = [asyncio.create_task(batcher.submit([item], 1)) for item in range(100)]
        await asyncio.sleep(0)
        refused = [task.exception() for task in asked if task.done()]
        release.set()
        await asyncio.wait(asked)
        return refused, await batcher.submit(["later"], 1)

    refused, later = asyncio.run(ask())
    assert 100 - len(refused) == LANES * 2 / 0.5 + 1
    assert all(isinstance(error, ApiError) for error in refused)
    response = refused[0].response()
    assert (response.status_code, response.headers["retry-after"]) == (429, "1")
    assert later == ["later"]


def test_a_failed_or_abandoned_request_does_not_stop_the_next():
    async def ask():
        batcher = BatchQueue(lambda items: [1 / item for item in items], 1e-6, bounds=QUEUES[0])
        with pytest.raises(ZeroDivisionError):
            await batcher.submit([0], 1)
        abandoned, kept = (asyncio.create_task(batcher.submit([item], 1)) for item in (4, 2))
        await asyncio.sleep(0)
        abandoned.cancel()
        return await kept

    assert asyncio.run(ask()) == [0.5]
