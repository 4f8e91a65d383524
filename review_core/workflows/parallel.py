"""Spreading work over the machine's cores."""

import gc
import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context, parent_process
from threading import Thread
from typing import Self, TypeVar

from review_core.model.errors import ReviewError

J = TypeVar("J")
R = TypeVar("R")

_AHEAD = 8
"""Jobs for each worker, so that none waits while this process is writing."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start_worker() -> None:
    def leave_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    Thread(target=leave_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_seldom()


def collect_seldom() -> None:
    """A batch is millions of small objects with no cycles, which the collector would scan again and again."""
    gc.freeze()
    gc.set_threshold(200_000)


class Workers:
    """Processes that start only when asked for, as starting them takes a second."""

    def __init__(self, most: int) -> None:
        self.size = min(most, cores())
        self._pool: ProcessPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def start(self) -> None:
        if self._pool is None:
            self._pool = ProcessPoolExecutor(self.size, get_context("spawn"), _start_worker)
            for _ in range(self.size):
                self._pool.submit(cores)  # A process starts only when there is a job for it.

    def map(self, function: Callable[[J], R], jobs: Iterable[J]) -> Iterator[R]:
        """Results in order; worked out here until the processes are started. Only a few jobs are ever waiting."""
        running: deque[Future[R]] = deque()
        try:
            for job in jobs:
                if self._pool is None:
                    yield function(job)
                    continue
                running.append(self._pool.submit(function, job))
                while len(running) > _AHEAD * self.size or (running and running[0].done()):
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except BrokenProcessPool as error:
            raise ReviewError(
                "A worker process died, perhaps for want of memory. What was stored is kept; run this again to go on."
            ) from error
