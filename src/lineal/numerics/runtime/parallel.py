"""Work shared between threads, with results in a fixed order so that the thread count changes nothing."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

_MOST_THREADS = 8  # A pass is bound by memory bandwidth beyond this.
_WORKER = "lineal-worker"


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(os.environ.get("LINEAL_THREADS") or min(cores, _MOST_THREADS))


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class _OneBlasThread:
    """BLAS has one setting for the whole process, so the first caller limits it and the last restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._limit = _blas().limit(limits=1, user_api="blas")
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._limit.restore_original_limits()


one_blas_thread = _OneBlasThread()


def spans(n: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def in_parallel(work: Callable[[Job], Outcome], jobs: Iterable[Job]) -> Iterator[Outcome]:
    """Yield work(job) for each job in order. Use np.dot in the work, for `@` can hold the interpreter's lock.

    Jobs that are not already in memory are drawn only a few ahead of the outcomes.
    """
    ahead = len(jobs) if isinstance(jobs, Sized) else thread_count() + 1
    remaining = iter(jobs)
    first = list(islice(remaining, 2))
    if len(first) < 2 or threading.current_thread().name.startswith(_WORKER):
        yield from map(work, chain(first, remaining))
        return
    remaining = chain(iter(first), remaining)
    del first
    pool = ThreadPoolExecutor(thread_count(), _WORKER)
    running: deque[Future[Outcome]] = deque()
    with one_blas_thread:
        try:
            for job in remaining:
                running.append(pool.submit(copy_context().run, work, job))
                if len(running) > ahead:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
