"""Runs concurrent requests together, and refuses work that would have to wait long.

Nothing waits for a batch to fill: a batch is whatever arrived while the last one ran. The
measured pace sets its size, so a quick model takes hundreds of texts and a slow one takes one.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, TypeVar

from tonegate.runtime.cores import usable_cores
from tonegate.serving.limits import Queue
from tonegate.serving.wire import overloaded

Item = TypeVar("Item")
Result = TypeVar("Result")

# A small batch runs on one core, so a slow model needs several batches under way.
LANES = min(usable_cores(), 8)
_PACE_MEMORY = 0.9


@dataclass(slots=True)
class _Job(Generic[Item, Result]):
    items: Sequence[Item]
    work: int
    done: asyncio.Future[list[Result]]


class BatchQueue(Generic[Item, Result]):
    """`run` gives one result an item. `work` is any measure that its time is proportional to.

    A batch expected to take under `inline_seconds` runs on the event loop, where it costs less
    than handing it to a thread would.
    """

    def __init__(
        self,
        run: Callable[[list[Item]], list[Result]],
        seconds_per_work: float,
        bounds: Queue,
        inline_seconds: float = 0.0,
    ) -> None:
        self._run = run
        self._bounds = bounds
        self._inline_seconds = inline_seconds
        self._recent_seconds, self._recent_work = seconds_per_work, 1.0
        self._waiting: deque[_Job[Item, Result]] = deque()
        self._unfinished_work = 0
        self._lanes: set[asyncio.Task[None]] = set()
        self._threads = ThreadPoolExecutor(LANES)

    async def submit(self, items: Sequence[Item], work: int) -> list[Result]:
        lane_is_free = len(self._lanes) < LANES
        if (
            not lane_is_free
            and self._seconds(self._unfinished_work) / LANES > self._bounds.wait_seconds
        ):
            raise overloaded()
        job: _Job[Item, Result] = _Job(items, work, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        self._unfinished_work += work
        if lane_is_free:
            self._lanes.add(asyncio.create_task(self._drain()))
        return await job.done

    def _seconds(self, work: int) -> float:
        return work * self._recent_seconds / self._recent_work

    async def _drain(self) -> None:
        try:
            while self._waiting:
                await self._finish(self._next_batch())
        finally:
            self._lanes.discard(asyncio.current_task())

    def _next_batch(self) -> list[_Job[Item, Result]]:
        jobs = [self._waiting.popleft()]
        work = jobs[0].work
        while (
            self._waiting
            and self._seconds(work + self._waiting[0].work) <= self._bounds.batch_seconds
        ):
            jobs.append(self._waiting.popleft())
            work += jobs[-1].work
        return jobs

    async def _finish(self, jobs: list[_Job[Item, Result]]) -> None:
        items = [item for job in jobs for item in job.items]
        work = sum(job.work for job in jobs)
        started = time.perf_counter()
        try:
            if self._seconds(work) < self._inline_seconds:
                results = self._run(items)
            else:
                results = await asyncio.wrap_future(self._threads.submit(self._run, items))
        except Exception as error:
            for job in jobs:
                if not job.done.cancelled():
                    job.done.set_exception(error)
            return
        finally:
            self._unfinished_work -= work
        self._recent_seconds = self._recent_seconds * _PACE_MEMORY + time.perf_counter() - started
        self._recent_work = self._recent_work * _PACE_MEMORY + work
        start = 0
        for job in jobs:
            if not job.done.cancelled():
                job.done.set_result(results[start : start + len(job.items)])
            start += len(job.items)
