"""This module defines what the kinds of data that are more than one table, such as imputed data, have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import pandas as pd

from lineal.data.frame import Frame
from lineal.errors import LinealError


class DataKind(ABC):
    """Data that means more than its rows do. Whatever asks for it as a plain table is refused, by `as_frame`.

    An analysis takes such data only by looking for it first, so none can quietly leave part of its meaning out.
    """

    @abstractmethod
    def refusal(self, what: str) -> str:
        """Say that `what` cannot take this data, and what to do instead."""

    def apply(self, change: Callable[[pd.DataFrame], pd.DataFrame]) -> "DataKind":
        """Return the same kind of data, with a function from a table to a table applied to what it holds."""
        raise self.refused("apply")

    def refused(self, what: str = "This") -> "KindRefused":
        """Return the error for something that cannot take this data."""
        return KindRefused(self.refusal(what))


class KindRefused(LinealError):
    """This error reports that an analysis cannot take a kind of data."""


def refuse_kinds(*values: object, what: str = "This") -> None:
    """Raise an error if any of the values is a kind of data that is more than a table."""
    for value in values:
        if isinstance(value, DataKind):
            raise value.refused(what)


def table_attrs(frame: Frame) -> dict[Any, Any]:
    """Return what is known of a frame's columns, without the code that read it, which would not give this table."""
    return {key: value for key, value in frame.attrs.items() if key != "call"}


def as_table(frame: Frame) -> pd.DataFrame:
    """Return a copy of a frame's table for the user, with its labels and codes."""
    table = frame.table.copy()
    table.attrs = table_attrs(frame)
    return table


def changed_frame(frame: Frame, change: Callable[[pd.DataFrame], pd.DataFrame]) -> Frame:
    """Return the frame of what the user's function makes of a frame's table."""
    table = change(as_table(frame))
    if not isinstance(table, pd.DataFrame):
        raise LinealError(f"The function gave a {type(table).__name__}. It must return the changed DataFrame.")
    return Frame(table, table.attrs or table_attrs(frame))
