"""Compiling a kernel with Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def compiled(*, fastmath: set[str] | bool = False) -> Callable[[Kernel], Kernel]:
    """The machine code is cached where there is a folder to write to, and otherwise made anew in each process."""

    def decorate(kernel: Kernel) -> Kernel:
        try:
            return cast("Kernel", numba.njit(cache=True, nogil=True, fastmath=fastmath)(kernel))
        except RuntimeError:
            return cast("Kernel", numba.njit(nogil=True, fastmath=fastmath)(kernel))

    return decorate
