"""This module defines the kinds of column that formulas compute with."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Literal

import numpy as np
import pandas as pd

from lineal.data.labels import in_dictionary_order, number_label, parse_number
from lineal.errors import LinealError
from lineal.numerics.arrays import Array

Kind = Literal["number", "logical", "days", "seconds"]
SECONDS_A_DAY = 86_400
MICROSECONDS_A_SECOND = 1_000_000
_MOST_ROWS_TO_SORT = 100


@dataclass(frozen=True)
class Numeric:
    """Numbers in any numeric dtype, NaN where missing. Logical values are 0 and 1.

    A time in days or seconds is a date that counts from 1970 in UTC, unless it `is_duration`. Its `zone`, if it has
    one, gives the clock on which it is shown and the day on which it falls.
    """

    values: Array
    kind: Kind = "number"
    is_duration: bool = False
    zone: tzinfo | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def floats(self) -> Array:
        return self.values.astype(float, copy=False)

    @property
    def is_time(self) -> bool:
        return self.kind in ("days", "seconds")

    def in_unit(self, kind: Kind) -> "Numeric":
        """Return a time in days or in seconds. A date is its midnight on the local clock."""
        if {self.kind, kind} != {"days", "seconds"}:
            return self
        if kind == "days":
            return replace(self, values=self.on_local_clock().values / SECONDS_A_DAY, kind=kind)
        seconds = self.floats * SECONDS_A_DAY
        if self.zone is not None:
            midnights = pd.to_datetime(seconds, unit="s")
            stamps = midnights.tz_localize(self.zone, ambiguous=False, nonexistent="shift_forward")
            seconds = (stamps - pd.Timestamp(0, tz="UTC")).total_seconds().to_numpy()
        return replace(self, values=seconds, kind=kind)

    def on_local_clock(self) -> "Numeric":
        """Return the times that a clock in the column's zone showed, as if that were UTC."""
        if self.zone is None or self.kind != "seconds":
            return self
        stamps = pd.to_datetime(self.floats, unit="s", utc=True)
        ahead = stamps.tz_convert(self.zone).tz_localize(None) - stamps.tz_localize(None)
        return Numeric(self.values + ahead.total_seconds().to_numpy(), self.kind)

    def take(self, rows: Array) -> "Numeric":
        return Numeric(self.values[rows], self.kind, self.is_duration, self.zone)


@dataclass(frozen=True)
class Factor:
    """Codes into `levels`, −1 where missing. `is_text` marks plain text, which nobody has declared a factor.

    A labelled item has `scores`: the number by which its file codes each level. `doubt` says why the text is likely
    numbers with a stray word, and so no factor unless a formula makes it one.
    """

    codes: Array
    levels: tuple[str, ...]
    ordered: bool = False
    is_text: bool = False
    contrasts: str | None = None
    scores: Mapping[str, float] | None = None
    doubt: str = ""

    def __len__(self) -> int:
        return len(self.codes)

    @classmethod
    def of_text(cls, codes: Array, texts: list[str]) -> "Factor":
        """Make a factor with sorted levels from codes into `texts`. Unicode spellings of one text share a level."""
        texts = [text if text.isascii() else unicodedata.normalize("NFC", text) for text in texts]
        levels = tuple(in_dictionary_order(set(texts)))
        return cls(codes, tuple(texts), is_text=True).with_levels(levels)

    def with_levels(self, levels: tuple[str, ...]) -> "Factor":
        """Return the same values under other levels. A value that is not among them becomes missing."""
        if levels == self.levels:
            return self
        position = {level: i for i, level in enumerate(levels)}
        new_codes = [position.get(level, -1) for level in self.levels]
        new_codes.append(-1)  # A missing value's code of −1 picks this last entry.
        return replace(self, codes=np.array(new_codes).take(self.codes), levels=levels)

    def counts(self, rows: Array | None = None) -> Array:
        """Return how often each level occurs, in these rows or in all. Missing values are not counted."""
        codes = self.codes if rows is None else self.codes[rows]
        return np.bincount(codes + 1, minlength=len(self.levels) + 1)[1:]

    def used_levels(self, rows: Array | None = None) -> tuple[str, ...]:
        """Return the levels that occur, in these rows or in all."""
        counts = self.counts(rows).tolist()
        return tuple(level for level, count in zip(self.levels, counts, strict=True) if count)

    def level_numbers(self) -> Array:
        """Return each level read as a number, or NaN where it is none."""
        return np.array([parse_number(level) for level in self.levels], float)

    def lookup(self, by_level: Array) -> Array:
        """Return a number for each row, given one for each level."""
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
    """Return a factor with one level for each distinct value, in ascending order."""
    if isinstance(column, Factor):
        return column
    if isinstance(column, Matrix):
        raise LinealError("Several columns cannot name groups. Give one, or combine them with interaction(a, b).")
    codes, distinct = _rank_codes(column.values)
    if column.kind == "logical":
        labels = ["TRUE" if value else "FALSE" for value in distinct]
        return Factor(codes, tuple(labels)).with_levels(("FALSE", "TRUE"))
    if column.is_time:
        labels = _time_labels(replace(column, values=distinct))
    elif distinct.dtype.kind in "iu":
        return Factor(codes, tuple(map(str, distinct.tolist())))
    else:
        labels = list(map(number_label, distinct.tolist()))
    levels = tuple(dict.fromkeys(labels))  # Values that are written alike make one level.
    return Factor(codes, tuple(labels)).with_levels(levels)


def _time_labels(times: Numeric) -> list[str]:
    """Write times as finely as it takes to keep them apart."""
    if times.is_duration:
        return [f"{number_label(value)} {times.kind}" for value in times.floats.tolist()]
    if times.kind == "days":
        dates = times.values.astype(np.int64).astype("M8[D]")
        return list(np.datetime_as_string(dates).tolist())
    local = times.on_local_clock().floats
    if len(np.unique(local)) < len(local):  # An hour comes twice when the clocks go back.
        local = times.floats
    stamps = np.round(local * MICROSECONDS_A_SECOND).astype(np.int64).astype("M8[us]")
    has_fractions = (local % 1).any()
    written = np.datetime_as_string(stamps, "us" if has_fractions else "s")
    return [stamp.replace("T", " ") for stamp in written.tolist()]


def _rank_codes(values: Array) -> tuple[Array, Array]:
    """Return each value's position among the distinct values, or −1 if it is missing, and those values in order."""
    # Hashing has a fixed cost that small fits would feel.
    if len(values) <= _MOST_ROWS_TO_SORT and not np.isnan(values).any():
        distinct = np.array(sorted(set(values.tolist())), values.dtype)
        return distinct.searchsorted(values), distinct
    codes, distinct = pd.factorize(values)
    order = distinct.argsort()
    ranks = np.full(len(order) + 1, -1)  # A missing value's code of −1 picks the extra entry.
    ranks[order] = np.arange(len(order))
    return ranks.take(codes), distinct[order]


def missing_rows(column: Column) -> Array:
    """Return a mask of the rows that lack a value. A matrix's row is missing if any of its cells is."""
    if isinstance(column, Factor):
        return column.codes < 0
    if isinstance(column, Numeric):
        absent: Array = np.isnan(column.values)
    else:
        absent = np.logical_or.reduce([np.isnan(values) for values in column.columns])
    return absent
