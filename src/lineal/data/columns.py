"""The kinds of column that formulas compute with."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from lineal.data.labels import number_label, parse_number, sort_key
from lineal.errors import LinealError
from lineal.numerics.arrays import Array

Kind = Literal["number", "logical", "days", "seconds"]
SECONDS_A_DAY = 86_400


@dataclass(frozen=True)
class Numeric:
    """Numbers in any numeric dtype, NaN where missing. Logical values are 0 and 1; dates count from 1970."""

    values: Array
    kind: Kind = "number"

    def __len__(self) -> int:
        return len(self.values)

    @property
    def floats(self) -> Array:
        return self.values.astype(float, copy=False)

    @property
    def is_time(self) -> bool:
        return self.kind in ("days", "seconds")

    def in_unit(self, kind: Kind) -> "Numeric":
        """A time in days or in seconds."""
        if {self.kind, kind} != {"days", "seconds"}:
            return self
        return Numeric(self.values * SECONDS_A_DAY if kind == "seconds" else self.values / SECONDS_A_DAY, kind)

    def take(self, rows: Array) -> "Numeric":
        return Numeric(self.values[rows], self.kind)


@dataclass(frozen=True)
class Factor:
    """Codes into `levels`, −1 where missing. `is_text` marks plain text, which nobody has declared a factor."""

    codes: Array
    levels: tuple[str, ...]
    ordered: bool = False
    is_text: bool = False
    contrasts: str | None = None

    def __len__(self) -> int:
        return len(self.codes)

    @classmethod
    def of_text(cls, codes: Array, texts: list[str]) -> "Factor":
        return cls(codes, tuple(texts), is_text=True).with_levels(tuple(sorted(set(texts), key=sort_key)))

    def with_levels(self, levels: tuple[str, ...]) -> "Factor":
        """The same values under other levels; a value that is not among them becomes missing."""
        if levels == self.levels:
            return self
        position = {level: i for i, level in enumerate(levels)}
        mapping = np.array([*(position.get(level, -1) for level in self.levels), -1])
        return replace(self, codes=mapping.take(self.codes), levels=levels)

    def counts(self, rows: Array | None = None) -> Array:
        codes = self.codes if rows is None else self.codes[rows]
        return np.bincount(codes + 1, minlength=len(self.levels) + 1)[1:]

    def used_levels(self, rows: Array | None = None) -> tuple[str, ...]:
        return tuple(level for level, count in zip(self.levels, self.counts(rows).tolist(), strict=True) if count)

    def level_numbers(self) -> Array:
        """Each level read as a number, NaN where it is none."""
        return np.array([parse_number(level) for level in self.levels], float)

    def lookup(self, by_level: Array) -> Array:
        """A number for each row, from one for each level."""
        return np.append(by_level, np.nan).take(self.codes)

    def take(self, rows: Array) -> "Factor":
        return replace(self, codes=self.codes[rows])


@dataclass(frozen=True)
class Matrix:
    """Several numeric columns under one name, each with the suffix that tells it apart."""

    columns: tuple[Array, ...]
    names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.columns[0])

    def take(self, rows: Array) -> "Matrix":
        return Matrix(tuple(column[rows] for column in self.columns), self.names)


Column = Numeric | Factor | Matrix


def as_factor(column: Column) -> Factor:
    """One level for each distinct value, in ascending order."""
    if isinstance(column, Factor):
        return column
    if isinstance(column, Matrix):
        raise LinealError("Several columns cannot name groups. Give one, or combine them with interaction(a, b).")
    codes, distinct = _rank_codes(column.values)
    if column.kind == "logical":
        return Factor(codes, tuple("TRUE" if value else "FALSE" for value in distinct)).with_levels(("FALSE", "TRUE"))
    if column.is_time:
        stamps = np.datetime_as_string(distinct.astype(np.int64).astype("M8[D]" if column.kind == "days" else "M8[s]"))
        labels = [stamp.replace("T", " ") for stamp in stamps.tolist()]
    else:
        labels = [str(value) if isinstance(value, int) else number_label(value) for value in distinct.tolist()]
    return Factor(codes, tuple(labels)).with_levels(tuple(dict.fromkeys(labels)))


def _rank_codes(values: Array) -> tuple[Array, Array]:
    if len(values) <= 100 and not np.isnan(values).any():  # Hashing has a fixed cost that small fits would feel.
        distinct = np.array(sorted(set(values.tolist())), values.dtype)
        return distinct.searchsorted(values), distinct
    codes, distinct = pd.factorize(values)
    order = distinct.argsort()
    ranks = np.full(len(order) + 1, -1)
    ranks[order] = np.arange(len(order))
    return ranks.take(codes), distinct[order]


def missing_rows(column: Column) -> Array:
    if isinstance(column, Factor):
        return column.codes < 0
    if isinstance(column, Numeric):
        absent: Array = np.isnan(column.values)
    else:
        absent = np.logical_or.reduce([np.isnan(values) for values in column.columns])
    return absent
