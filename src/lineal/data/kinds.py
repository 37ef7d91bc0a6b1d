"""This module defines what the kinds of data that are more than one table, such as imputed data, have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

from lineal.errors import LinealError

if TYPE_CHECKING:  # `import lineal` loads this module, and must not wait for pandas.
    import pandas as pd


class DataKind(ABC):
    """Data that means more than its rows do. Whatever asks for it as a plain table is refused, by `as_frame`.

    An analysis takes such data only by looking for it first, so none can quietly leave part of its meaning out.
    """

    @abstractmethod
    def refusal(self, what: str) -> str:
        """Say that `what` cannot take this data, and what to do instead."""

    def apply(self, change: "Callable[[pd.DataFrame], pd.DataFrame]") -> "DataKind":
        """Return the same kind of data, with a function from a table to a table applied to what it holds."""
        raise self.refused("apply")

    def refused(self, what: str = "This") -> "KindRefused":
        """Return the error for something that cannot take this data."""
        return KindRefused(self.refusal(what))


class KindRefused(LinealError):
    """This error reports that an analysis cannot take a kind of data."""

    def name_subject(self, name: str) -> None:
        """Name the function that was refused, if the message could only call it "This"."""
        if str(self).startswith("This "):
            self.args = (name + str(self).removeprefix("This"),)


def refuse_kinds(*values: object, what: str = "This") -> None:
    """Raise an error if any of the values is a kind of data that is more than a table."""
    for value in values:
        if isinstance(value, DataKind):
            raise value.refused(what)
