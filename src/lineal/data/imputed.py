"""This module holds multiply imputed data: several completed copies of one table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lineal.data.concatenation import concatenated
from lineal.data.frame import Frame
from lineal.data.kinds import DataKind
from lineal.data.rearranged import are_aligned
from lineal.data.user_tables import as_table, changed_frame, table_attrs
from lineal.errors import LinealError, counted, listing
from lineal.numerics.arrays import Array


class Respected(NamedTuple):
    """What an imputation kept besides linear relations: the columns of each interaction or curve, and any cluster.

    The `ratings` are the columns of categories that it knew only as numbers. The `predictors` are the formula's
    columns that were no response, and whose own models were therefore linear. The `numbers` are the numeric
    columns of more than two values that it took as quantities.
    """

    curves: tuple[frozenset[str], ...]
    cluster: str | None
    ratings: frozenset[str]
    predictors: frozenset[str]
    numbers: frozenset[str]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Imputed(DataKind):
    """Completed copies of a table, which have the same rows and columns in the same order.

    Attributes:
        frames: The completed copies. Their `attrs` hold the labels, codes and doubts.
        incomplete: The table as it was before imputation, or None if that is not known.
        method: How the values were imputed, as a phrase that follows "Missing values were imputed 20 times", such as
            "by chained equations with 10 iterations". It is empty if that is not known.
        remarks: Further sentences on the imputation, for the account of the method in a report.
        source_code: The code that gave the data, if that is known.
        respected: What the imputation kept, if that is known.
    """

    frames: tuple[Frame, ...]
    incomplete: Frame | None = None
    method: str = ""
    remarks: tuple[str, ...] = ()
    source_code: str = ""
    respected: Respected | None = None

    def __post_init__(self) -> None:
        if self.m < 2:
            raise LinealError(
                f"Pooling needs at least 2 imputations, and there are {self.m}. Make more, such as 20: one alone "
                "would treat the imputed values as if they had been observed."
            )
        first = self.frames[0]
        for number, frame in enumerate(self.frames, start=1):
            _require_same_shape(first, frame, f"imputation {number}")
        if self.incomplete is not None:
            _require_same_shape(first, self.incomplete, "the original data")

    @property
    def m(self) -> int:
        """The number of imputations."""
        return len(self.frames)

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return list(self.frames[0].names)

    @property
    def original(self) -> pd.DataFrame:
        """The table as it was before imputation, with its missing values."""
        if self.incomplete is None:
            raise LinealError("The data as it was before imputation is not known. Give it as imputation 0.")
        return as_table(self.incomplete)

    def complete(self, number: int) -> pd.DataFrame:
        """Return one completed table, counting from 1. An analysis of it alone understates the uncertainty."""
        if number not in range(1, self.m + 1):
            raise LinealError(f"There is no imputation {number!r}. They are numbered from 1 to {self.m}.")
        return as_table(self.frames[int(number) - 1])

    def long(self, by: str = "imputation") -> pd.DataFrame:
        """Return the copies one below another, numbered in the column `by`. The original, if known, is number 0."""
        if by in self.frames[0]:
            raise LinealError(f"The data has a column '{by}' already. Choose another name, with by=.")
        frames = list(self.frames)
        if self.incomplete is not None:
            frames.insert(0, self.incomplete)
        stacked = stack(frames)
        numbers = np.arange(self.m + 1 - len(frames), self.m + 1)
        stacked.insert(0, by, np.repeat(numbers, frames[0].n_rows))
        stacked.attrs = table_attrs(self.frames[0])
        return stacked

    def apply(self, change: Callable[[pd.DataFrame], pd.DataFrame]) -> "Imputed":
        """Apply a function from a table to a table to each copy, and to the original, as to compute a new column."""
        frames = tuple(changed_frame(frame, change) for frame in self.frames)
        if not are_aligned(frames):
            raise LinealError(
                "The function keeps different rows in different imputations, or puts them in different orders, as a "
                "filter or a sort by an imputed column does. Use columns that were observed, or a model's subset=."
            )
        incomplete = None if self.incomplete is None else changed_frame(self.incomplete, change)
        if incomplete is not None and not are_aligned([*frames, incomplete]):
            incomplete = None
        return Imputed(
            frames=frames, incomplete=incomplete, method=self.method, remarks=self.remarks, respected=self.respected
        )

    @property
    def filled(self) -> pd.DataFrame:
        """Whether each cell was imputed. Where the original is not known, these are the cells whose copies differ."""
        first = self.frames[0]
        return pd.DataFrame({name: self.filled_rows(name) for name in first.names}, index=first.index)

    def filled_rows(self, name: str) -> Array:
        """Say whether each row's value in one column was imputed."""
        if name not in self._filled:
            self._filled[name] = self._find_filled(name)
        return self._filled[name]

    @cached_property
    def _filled(self) -> dict[str, Array]:
        return {}

    def _find_filled(self, name: str) -> Array:
        first = self.frames[0].series(name)
        filled = np.zeros(len(first), bool)
        if self.incomplete is not None:
            filled |= self.incomplete.series(name).isna().to_numpy() & first.notna().to_numpy()
        for frame in self.frames[1:]:  # A score from some of its items differs between copies, yet was not missing.
            filled |= _differs(first, frame.series(name))
        return filled

    def refusal(self, what: str) -> str:
        instead = "data.original for the values that were observed, or " if self.incomplete is not None else ""
        return (
            f"{what} cannot pool its results over imputed data. Give it {instead}data.complete(1) to look at one "
            "imputation, whose tests would understate the uncertainty."
        )

    def __repr__(self) -> str:
        first = self.frames[0]
        size = f"{self.m} imputations of {counted(first.n_rows, 'row')} and {counted(len(first.names), 'column')}"
        counts = [f"{name}: {count:,}" for name, count in self.filled.sum().items() if count]
        return f"{size}\nImputed values: {', '.join(counts) or 'none'}"


def stack(frames: Sequence[Frame], names: Sequence[str] | None = None) -> pd.DataFrame:
    """Return some or all of the columns of several frames, one frame below another, with each frame's own index."""
    first = frames[0]
    chosen = first.names if names is None else names
    columns = {name: concatenated(name, [frame.series(name).array for frame in frames]) for name in chosen}
    index = first.index.append([frame.index for frame in frames[1:]])
    return pd.DataFrame(columns, index=index, copy=False)


def _differs(first: "pd.Series[Any]", other: "pd.Series[Any]") -> Array:
    """Say whether each row's value differs between two columns. Two missing values are the same."""
    if first.array.equals(other.array):
        return np.zeros(len(first), bool)
    codes, _ = pd.Series(concatenated(str(first.name), [first.array, other.array])).factorize()
    return np.asarray(codes[: len(first)] != codes[len(first) :])


def _require_same_shape(first: Frame, other: Frame, what: str) -> None:
    if other.n_rows != first.n_rows:
        raise LinealError(
            f"Imputation 1 has {counted(first.n_rows, 'row')}, and {what} has {other.n_rows:,}. Each must have all "
            "the rows. If they were filtered by an imputed column, give them as they were before."
        )
    if unshared := sorted(set(first.names) ^ set(other.names)):
        raise LinealError(f"Imputation 1 and {what} differ in the columns {listing(unshared)}. Give each the same.")
