"""Scores a long file in a process a core, since threads share one lock for their Python."""

import os
import signal
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import chain, islice
from multiprocessing import get_context, parent_process
from threading import Thread

from tonegate.common.cluster import submitted_ahead
from tonegate.runtime.classifier import Classifier
from tonegate.runtime.cores import usable_cores
from tonegate.runtime.errors import TonegateError
from tonegate.runtime.policy import Verdicts

# A shorter file is done before processes would have repaid their start.
_CHUNKS_IN_THREADS = 12
# Each holds a copy of the model, and one process reads and writes for them all.
_MOST_PROCESSES = 8

_classifier: Classifier


def judge_in_processes(classifier: Classifier, chunks: Iterator[list[str]]) -> Generator[Verdicts]:
    """Only for the command line: a new process runs its program's main module again."""
    count = min(usable_cores(), _MOST_PROCESSES)
    # An encoder's time goes on arithmetic, which threads do side by side in far less memory.
    gains = count > 1 and classifier.manifest.network.get("encoder") is None
    yield from map(classifier.judge, islice(chunks, _CHUNKS_IN_THREADS if gains else None))
    if (first := next(chunks, None)) is None:
        return
    pool = ProcessPoolExecutor(count, get_context("spawn"), _start, (classifier,))
    try:
        running = submitted_ahead(
            lambda own: pool.submit(_judge, own), chain([first], chunks), count
        )
        yield from map(Future.result, running)
    except BrokenProcessPool as error:
        raise TonegateError("A scoring process was stopped, perhaps for lack of memory.") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start(classifier: Classifier) -> None:
    global _classifier
    _classifier = classifier
    os.environ.update(TONEGATE_CORES="1", TOKENIZERS_PARALLELISM="false")
    # Ctrl-C is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _judge(texts: list[str]) -> Verdicts:
    return _classifier.judge(texts)
