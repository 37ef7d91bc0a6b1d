"""This module shares work between threads. Results come in a fixed order, so the thread count changes no answer."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import copy_context
from functools import cache, wraps
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

_MOST_THREADS = 8  # A pass is bound by memory bandwidth beyond this.
_FEWEST_THREADED_COLUMNS = 700
_WORKER_PREFIX = "lineal-worker"


def thread_count() -> int:
    """Return the number of threads to use: LINEAL_THREADS if it is set, or else one for each core, up to a limit."""
    requested = os.environ.get("LINEAL_THREADS")
    if requested:
        return int(requested)
    return min(_available_cores(), _MOST_THREADS)


def _available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _blas_controller(has_scipy: bool) -> "ThreadpoolController":
    """A controller knows only the libraries loaded before it, so another is made once SciPy has brought its BLAS."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class _OneBlasThread:
    """This context manager limits BLAS to one thread.

    BLAS's threads spin while they wait. On small matrices, and beside any other busy thread, they cost far more than
    they give: a stepwise search took ten times as long. BLAS has one setting for the whole process, so the first
    caller limits it and the last restores it.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._pools = 0
        self._limit: Any = None

    def _impose(self) -> None:
        self._limit = _blas_controller("scipy.special" in sys.modules).limit(limits=1, user_api="blas")

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._impose()
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._limit.restore_original_limits()

    @contextmanager
    def beside_workers(self) -> Iterator[None]:
        """Limit BLAS while a pool of our own threads is at work, during which the limit is never lifted."""
        with self._lock:
            self._pools += 1
        try:
            with self:
                yield
        finally:
            with self._lock:
                self._pools -= 1

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """Give BLAS its threads back for one large call, unless other threads of ours are at work."""
        with self._lock:
            is_alone = self._callers and not self._pools
            if is_alone:
                self._limit.restore_original_limits()
        try:
            yield
        finally:
            with self._lock:
                if is_alone and self._callers:
                    self._limit.restore_original_limits()
                    self._impose()


one_blas_thread = _OneBlasThread()


def on_one_blas_thread(function: Callable[..., Outcome]) -> Callable[..., Outcome]:
    """Wrap a function so that BLAS has one thread while it runs."""

    @wraps(function)
    def limited(*arguments: Any, **options: Any) -> Outcome:
        with one_blas_thread:
            return function(*arguments, **options)

    return limited


def blas_threads_for(size: int) -> AbstractContextManager[None]:
    """Return a context in which to factorise a matrix of so many columns, with BLAS's threads if it is large."""
    return one_blas_thread.lifted() if size >= _FEWEST_THREADED_COLUMNS else nullcontext()


def spans(n: int, size: int) -> list[slice]:
    """Cut range(n) into consecutive slices of the given size. The last may be shorter."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def in_parallel(work: Callable[[Job], Outcome], jobs: Iterable[Job]) -> Iterator[Outcome]:
    """Yield work(job) for each job in order. Use np.dot in the work, for `@` can hold the interpreter's lock.

    Jobs that are not already in memory are drawn only a few ahead of the outcomes.
    """
    most_pending = len(jobs) if isinstance(jobs, Sized) else thread_count() + 1
    remaining = iter(jobs)
    first_two = list(islice(remaining, 2))
    inside_worker = threading.current_thread().name.startswith(_WORKER_PREFIX)
    if len(first_two) < 2 or inside_worker:
        yield from map(work, chain(first_two, remaining))
        return

    remaining = chain(iter(first_two), remaining)
    del first_two  # A job may hold much data, which should be freed once the job is done.
    pool = ThreadPoolExecutor(thread_count(), _WORKER_PREFIX)
    running: deque[Future[Outcome]] = deque()
    with one_blas_thread.beside_workers():
        try:
            for job in remaining:
                running.append(pool.submit(copy_context().run, work, job))
                if len(running) > most_pending:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
