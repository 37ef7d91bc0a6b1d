"""A Dask frame as a source of parts. Each is summarised where it lives, on the user's own scheduler."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd

from lineal.data.frame import Frame
from lineal.data.streams.source import HEAD_ROWS, Columns, Outcome, Source
from lineal.errors import LinealError, extra


def computed(work: Callable[[Any], Outcome], items: Sequence[Any]) -> list[Outcome]:
    dask = extra("dask", "dask", "Working on a cluster")
    # As one task's result, the work crosses the network once and Dask does not look inside it.
    shared = dask.delayed(partial(work), traverse=False, pure=False)
    return list(
        dask.compute(*(shared(item if hasattr(item, "dask") else dask.delayed(item, traverse=False)) for item in items))
    )


def _on_rows(work: Callable[[Frame], Outcome], table: pd.DataFrame) -> list[Outcome]:
    return [work(Frame(table))] if len(table) else []


def _table_of(work: Callable[[Frame], pd.DataFrame], empty: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    return work(Frame(table)) if len(table) else empty


class Partitions(Source):
    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def _selected(self, columns: Columns) -> Any:
        names = [name for name in self.frame.columns if columns is None or str(name) in columns]
        return self.frame[names or list(self.frame.columns[:1])]

    def head(self, columns: Columns) -> pd.DataFrame:
        for partition in self._selected(columns).to_delayed():
            first: pd.DataFrame = partition.head(HEAD_ROWS).compute()
            if len(first):
                return first
        raise LinealError("The Dask frame has no rows. Check the filter that it came from.")

    def each(self, work: Callable[[Frame], Outcome], columns: Columns) -> Iterator[Outcome]:
        return (
            outcome
            for outcomes in computed(partial(_on_rows, work), self._selected(columns).to_delayed())
            for outcome in outcomes
        )

    def lazily(self, work: Callable[[Frame], pd.DataFrame], columns: Columns) -> Any:
        empty = work(Frame(self.head(columns))).iloc[:0]
        return self._selected(columns).map_partitions(
            partial(_table_of, work, empty), meta=empty, enforce_metadata=False
        )
