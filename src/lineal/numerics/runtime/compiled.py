"""This module compiles numerical kernels with Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def compiled(*, fastmath: set[str] | bool = False) -> Callable[[Kernel], Kernel]:
    """Return a decorator that compiles a function to machine code, which runs without the interpreter's lock.

    The machine code is cached if there is a folder to write to. Otherwise each process compiles it again.
    """

    def decorate(kernel: Kernel) -> Kernel:
        try:
            return cast("Kernel", numba.njit(cache=True, nogil=True, fastmath=fastmath)(kernel))
        except RuntimeError:  # Numba found no folder for its cache.
            return cast("Kernel", numba.njit(nogil=True, fastmath=fastmath)(kernel))

    return decorate
