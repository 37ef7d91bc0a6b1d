"""This module runs work on the user's own Dask scheduler."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from lineal.errors import import_optional

Outcome = TypeVar("Outcome")


def map_on_cluster(work: Callable[[Any], Outcome], items: Sequence[Any]) -> list[Outcome]:
    """Return the work's outcome on each item, which is a delayed partition or any plain object."""
    dask = import_optional("dask", "dask", "Working on a cluster")
    # As one task's result, the work crosses the network once and Dask does not look inside it.
    shared_work = dask.delayed(partial(work), traverse=False, pure=False)
    tasks = []
    for item in items:
        is_delayed = hasattr(item, "dask")
        delayed_item = item if is_delayed else dask.delayed(item, traverse=False)
        tasks.append(shared_work(delayed_item))
    return list(dask.compute(*tasks))
