"""Work shared between threads, with results in a fixed order so that the thread count changes nothing."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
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


def spans(n: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def in_parallel(work: Callable[[Job], Outcome], jobs: Sequence[Job]) -> Iterator[Outcome]:
    """Yield work(job) for each job in order. Use np.dot in the work: `@` can hold the interpreter's lock."""
    if len(jobs) < 2 or threading.current_thread().name.startswith(_WORKER):
        yield from map(work, jobs)
        return
    pool = ThreadPoolExecutor(thread_count(), _WORKER)
    with _blas().limit(limits=1, user_api="blas"):
        try:
            yield from pool.map(work, jobs)
        finally:
            pool.shutdown(cancel_futures=True)
