"""This module streams a Dask frame. Each partition is summarised where it lives, on the user's own scheduler."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from lineal.data.cluster import map_on_cluster
from lineal.data.frame import Frame
from lineal.data.streams.source import HEAD_ROWS, Columns, Outcome, Source
from lineal.errors import LinealError


def _partition_outcomes(work: Callable[[Frame], Outcome], table: pd.DataFrame) -> list[Outcome]:
    """Return a list of the work's one outcome on a partition. The list is empty if the partition is."""
    if not len(table):
        return []
    return [work(Frame(table, shared=False, is_part=True))]


def _partition_table(work: Callable[[Frame], pd.DataFrame], empty: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Return the table that the work makes of a partition, or `empty` if the partition has no rows."""
    if not len(table):
        return empty
    return work(Frame(table, shared=False, is_part=True))


class Partitions(Source):
    """A Dask frame as a source, whose parts are the frame's partitions."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    @property
    def names(self) -> list[str]:
        return list(map(str, self.frame.columns))

    def _selected(self, columns: Columns) -> Any:
        """Return the Dask frame with only these columns. If it has none of them, its first stays to count the rows."""
        names = [name for name in self.frame.columns if columns is None or str(name) in columns]
        return self.frame[names or list(self.frame.columns[:1])]

    def head(self, columns: Columns) -> Frame:
        for partition in self._selected(columns).to_delayed():
            first = partition.head(HEAD_ROWS).compute()
            if len(first):
                return Frame(first, is_part=True)
        raise LinealError("The Dask frame has no rows. Check the filter that it came from.")

    def each(self, work: Callable[[Frame], Outcome], columns: Columns) -> Iterator[Outcome]:
        partitions = self._selected(columns).to_delayed()
        for outcomes in map_on_cluster(partial(_partition_outcomes, work), partitions):
            yield from outcomes

    def lazily(self, work: Callable[[Frame], pd.DataFrame], columns: Columns) -> Any:
        empty = work(self.head(columns)).iloc[:0]
        on_partition = partial(_partition_table, work, empty)
        return self._selected(columns).map_partitions(on_partition, meta=empty, enforce_metadata=False)
