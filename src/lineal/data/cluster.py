"""Running work on the user's own Dask scheduler."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from lineal.errors import import_optional

Outcome = TypeVar("Outcome")


def computed(work: Callable[[Any], Outcome], items: Sequence[Any]) -> list[Outcome]:
    """Return the work's outcome on each item, which is a delayed partition or any plain object."""
    dask = import_optional("dask", "dask", "Working on a cluster")
    # As one task's result, the work crosses the network once and Dask does not look inside it.
    shared = dask.delayed(partial(work), traverse=False, pure=False)
    delayed = (item if hasattr(item, "dask") else dask.delayed(item, traverse=False) for item in items)
    return list(dask.compute(*map(shared, delayed)))
