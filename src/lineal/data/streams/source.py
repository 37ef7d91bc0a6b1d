"""This module defines what a source of parts can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeVar

import pandas as pd

from lineal.data.frame import Frame
from lineal.errors import LinealError

Outcome = TypeVar("Outcome")
Columns = Collection[str] | None  # None stands for all the columns. Names that are no column's are ignored.

HEAD_ROWS = 20_000


class Source(ABC):
    """Data that is visited part by part.

    Work is sent to the parts, perhaps on other machines, so it must hold only what it needs.
    """

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """Return the names of all the columns."""

    @abstractmethod
    def head(self, columns: Columns) -> Frame:
        """Return the first rows."""

    @abstractmethod
    def each(self, work: Callable[[Frame], Outcome], columns: Columns) -> Iterator[Outcome]:
        """Make one pass, and yield the work's outcome on each part that has rows, in order."""

    @abstractmethod
    def lazily(self, work: Callable[[Frame], pd.DataFrame], columns: Columns) -> Any:
        """Return a table that is made part by part, when it is asked for."""


def needs_memory(what: str = "This") -> LinealError:
    """Return the error for something that cannot be done on streamed data."""
    return LinealError(
        f"{what} needs the data in memory, and this data is streamed. Load the columns that it needs with "
        "li.read(path, columns=[...]) or a Dask frame's compute(), or work on a sample."
    )
