"""A Dask frame as a source of parts. Each is summarised where it lives, on the user's own scheduler."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from lineal.data.cluster import computed
from lineal.data.frame import Frame
from lineal.data.streams.source import HEAD_ROWS, Columns, Outcome, Source
from lineal.errors import LinealError


def _on_rows(work: Callable[[Frame], Outcome], table: pd.DataFrame) -> list[Outcome]:
    return [work(Frame(table, shared=False, is_part=True))] if len(table) else []


def _table_of(work: Callable[[Frame], pd.DataFrame], empty: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    return work(Frame(table, shared=False, is_part=True)) if len(table) else empty


class Partitions(Source):
    def __init__(self, frame: Any) -> None:
        self.frame = frame

    @property
    def names(self) -> list[str]:
        return list(map(str, self.frame.columns))

    def _selected(self, columns: Columns) -> Any:
        names = [name for name in self.frame.columns if columns is None or str(name) in columns]
        return self.frame[names or list(self.frame.columns[:1])]

    def head(self, columns: Columns) -> Frame:
        for partition in self._selected(columns).to_delayed():
            first = partition.head(HEAD_ROWS).compute()
            if len(first):
                return Frame(first, is_part=True)
        raise LinealError("The Dask frame has no rows. Check the filter that it came from.")

    def each(self, work: Callable[[Frame], Outcome], columns: Columns) -> Iterator[Outcome]:
        for outcomes in computed(partial(_on_rows, work), self._selected(columns).to_delayed()):
            yield from outcomes

    def lazily(self, work: Callable[[Frame], pd.DataFrame], columns: Columns) -> Any:
        empty = work(self.head(columns)).iloc[:0]
        on_partition = partial(_table_of, work, empty)
        return self._selected(columns).map_partitions(on_partition, meta=empty, enforce_metadata=False)
