"""Spreads work over a Ray cluster, or does the same work here."""

import logging
import socket
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlsplit

from tonegate.runtime.errors import TonegateError, needs_extra

T = TypeVar("T")
R = TypeVar("R")

_RETRIES = 5
_TASKS_PER_CPU = 2

# In a worker process: what the current map built there.
_workers: dict[str, Callable[[Any], Any]] = {}


def ordered_map(
    make_worker: Callable[[], Callable[[T], R]], items: Iterable[T], address: str | None
) -> Iterator[R]:
    """Results in the order of `items`, of which only a few are read ahead.

    `make_worker` is pickled, and runs once in each process: it must carry, or be able to fetch,
    all that it needs. The items of a process or a node that dies are done again elsewhere.
    """
    if address is None:
        yield from map(make_worker(), items)
        return
    with needs_extra("ray"):
        import ray
    connecting = not ray.is_initialized()
    try:
        if connecting:
            _check_reachable(address)
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        yield from _map_on_ray(ray, make_worker, items)
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", error)
        raise TonegateError(f"The Ray cluster at {address} failed: {cause}") from error
    finally:
        if connecting:
            ray.shutdown()


def submitted_ahead(submit: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    """Each item's future, in order, with just enough later ones submitted to keep workers busy."""
    running: deque[R] = deque()
    for item in items:
        running.append(submit(item))
        if len(running) >= _TASKS_PER_CPU * workers:
            yield running.popleft()
    yield from running


def _map_on_ray(ray: Any, make_worker: Callable[[], Any], items: Iterable[Any]) -> Iterator[Any]:
    # In a list, the reference is not fetched until a process asks for it.
    maker, job = [ray.put(make_worker)], uuid.uuid4().hex
    task = ray.remote(max_retries=_RETRIES, scheduling_strategy="SPREAD")(_work)
    workers = max(1, int(ray.cluster_resources().get("CPU", 1)))
    return map(ray.get, submitted_ahead(partial(task.remote, job, maker), items, workers))


def _work(job: str, maker: list[Any], item: Any) -> Any:
    import ray

    from tonegate.common.cluster import (
        _workers,  # Ray sends this function without its module's state.
    )

    if job not in _workers:
        _workers.clear()
        _workers[job] = ray.get(maker[0])()
    return _workers[job](item)


def _check_reachable(address: str) -> None:
    """Ray itself would keep trying for many minutes."""
    if address == "auto":
        return
    try:
        place = urlsplit(address if "://" in address else f"//{address}")
        if place.port is None:
            raise ValueError("it has no port")
        socket.create_connection((place.hostname, place.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise TonegateError(
            f"No Ray cluster answers at '{address}' ({error}). Give its head as HOST:PORT."
        ) from error
