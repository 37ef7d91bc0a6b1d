"""This module holds a snapshot of the user's table, whose columns are typed when they are first asked for."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from lineal.data.columns import Factor, Numeric
from lineal.data.convert import to_column
from lineal.data.doubts import Doubt, has_doubted_codes, standing_doubt
from lineal.data.sampling import Sampling
from lineal.errors import LinealError, no_such_column
from lineal.numerics.arrays import Array
from lineal.prose import console_only

_MANY_COLUMNS = 50  # Once this many columns have been asked for, the rest are likely to be wanted too.
_MOST_SHORT_TABLE_ROWS = 2_000
_PLAIN_CSV = {"sep": ",", "decimal": ".", "encoding": "utf-8", "skip": 0}
_NOT_OPTIONS = {"format", "title", "notes", "export"}  # These entries of attrs["assumed"] are not shown as options.
_HAS_COPY_ON_WRITE = int(pd.__version__.split(".")[0]) >= 3


class Frame:
    """A snapshot of a table, which later changes to that table do not reach. Before pandas 3 it takes a copy.

    Attributes:
        attrs: What `read` or `dataset` knew of the table: its labels, codes, doubts and origin.
        is_part: Whether it holds only some rows of a stream.
        names: The names of the columns, as normalised text.
        labels: The variable labels, by column.
        left_out: Sentences on doubtful columns that an analysis of all the columns passed over.
        n_copies: How many imputations of the same rows it holds, one below another.
        sampling: The design by which the rows were drawn, if they are a survey's.
    """

    n_copies = 1
    sampling: Sampling | None = None

    def __init__(
        self, table: pd.DataFrame, attrs: Mapping[Any, Any] | None = None, *, shared: bool = True, is_part: bool = False
    ) -> None:
        """Take the snapshot. A table that is not `shared` with the user needs no copy."""
        self.is_part = is_part
        self.attrs = dict(table.attrs if attrs is None else attrs)
        self._table = pd.DataFrame(table, copy=shared and not _HAS_COPY_ON_WRITE)
        self.index: pd.Index[Any] = self._table.index
        self.n_rows = len(table)
        self.labels: Mapping[str, str] = dict(self._attr("labels"))
        self._set_names(table.columns.tolist())
        self._columns: dict[str, Numeric | Factor] = {}
        self.left_out: list[str] = []

    @staticmethod
    def of_columns(columns: Mapping[str, Numeric | Factor], n_rows: int) -> "Frame":
        """Make a frame of typed columns to evaluate expressions on, with no table behind them."""
        frame = copy(_empty_frame())
        frame.n_rows = n_rows
        frame._set_names(list(columns))
        frame._columns = dict(columns)
        return frame

    def of_rows(self, columns: Mapping[str, Numeric | Factor], rows: Array) -> "Frame":
        """Make a frame of typed columns whose rows stand for some of this one's, under the same labels and index."""
        frame = Frame.of_columns(columns, len(rows))
        frame.index = self.index[rows]
        frame.labels = self.labels
        frame.attrs = {"call": self.source_code}
        return frame

    def _set_names(self, keys: Sequence[Any]) -> None:
        self.names = [unicodedata.normalize("NFC", str(key)) for key in keys]
        self._key_of = dict(zip(self.names, keys, strict=True))

    def _attr(self, key: str) -> Mapping[str, Any]:
        """Return a mapping from `attrs`, or an empty one if it is absent or another program put other data there."""
        entry = self.attrs.get(key)
        if entry is None or not isinstance(entry, Mapping):
            return {}
        return entry

    def __contains__(self, name: str) -> bool:
        return name in self._key_of

    @property
    def _has_repeated_names(self) -> bool:
        return len(self._key_of) < len(self.names)

    @property
    def table(self) -> pd.DataFrame:
        """The table of all the columns. It has no `attrs`, since pandas would copy them at every step."""
        return self._table

    def fetch(self, names: Sequence[str] | None) -> None:
        """Load these columns, or all for None. This does nothing here; a frame over a file reads them in one pass."""

    def series(self, name: str) -> "pd.Series[Any]":
        """Return a column as pandas holds it, with no check for doubts."""
        name = unicodedata.normalize("NFC", name)
        if name not in self._key_of:
            raise no_such_column(name, self.names)
        if self._has_repeated_names and self.names.count(name) > 1:
            raise LinealError(f"The data has {self.names.count(name)} columns named '{name}'. Rename all but one.")
        self.fetch([name])
        series: pd.Series[Any] = self._table[self._key_of[name]]
        return series

    def column(self, name: str) -> Numeric | Factor:
        """Return a typed column, or refuse it if there is a doubt about it."""
        if name not in self._columns and len(self._columns) == _MANY_COLUMNS:
            self._cache_float_columns()
        if name not in self._columns:
            self._columns[name] = self._checked(name)
        return self._columns[name]

    def _checked(self, name: str) -> Numeric | Factor:
        """Type a column and refuse it if it is in doubt, unless a formula could still settle the doubt."""
        column = self._typed(name)
        doubt = self._doubt_about(name, column)
        if not doubt:
            return column
        if doubt["about"] == "word" and isinstance(column, Factor):
            return replace(column, doubt=doubt["message"])
        raise LinealError(doubt["message"])

    def _typed(self, name: str) -> Numeric | Factor:
        series = self.series(name)
        return to_column(series, name, self._attr("codes").get(name))

    def _doubt_about(self, name: str, column: Numeric | Factor) -> Doubt | None:
        doubts = self._attr("doubts")
        if self.is_part:  # The cell at fault may be in another part.
            return doubts.get(name)
        if not doubts:
            return None
        return standing_doubt(doubts, name, column, self.names) or self._doubt_about_copy(name, column)

    def _doubt_about_copy(self, name: str, column: Numeric | Factor) -> Doubt | None:
        """Return the doubt of a column with codes for no answer, if this one has the same values."""
        if not isinstance(column, Numeric):
            return None
        doubts: Mapping[str, Doubt] = self._attr("doubts")
        for original, doubt in doubts.items():
            if original not in self or not has_doubted_codes(column, doubt):
                continue
            source = self._typed(original)
            if isinstance(source, Numeric) and np.array_equal(column.values, source.values, equal_nan=True):
                copied = doubt.copy()
                copied["message"] = f"Column '{name}' has the same values as '{original}'. {doubt['message']}"
                return copied
        return None

    def doubt(self, name: str) -> str:
        """Say why a column cannot be used. The answer is empty if it can."""
        self.fetch([name])
        if not self._attr("doubts"):
            return ""
        doubt = self._doubt_about(name, self._typed(name))
        if not doubt or doubt["about"] == "word":
            return ""
        return doubt["message"]

    def _cache_float_columns(self) -> None:
        """Type all the float columns of a short table at once. A Series for each would cost more than the fit."""
        if self.n_rows > _MOST_SHORT_TABLE_ROWS or self._has_repeated_names or self._attr("doubts"):
            return
        positions = np.flatnonzero(self._table.dtypes.to_numpy() == np.dtype(float))
        block = np.ascontiguousarray(self._table.iloc[:, positions].to_numpy().T)
        keys = self._table.columns[positions].tolist()
        for key, values in zip(keys, block, strict=True):
            name = unicodedata.normalize("NFC", str(key))
            self._columns[name] = Numeric(values)

    def with_table(self, table: pd.DataFrame) -> "Frame":
        """Make a frame of a table that was derived from this one's, with all that is known of its columns."""
        return Frame(table, self.attrs, shared=False, is_part=self.is_part)

    def matrix_columns(self, name: str) -> Mapping[str, str]:
        """Return the columns that a matrix was spread over, by their suffixes. It is empty if there is no matrix."""
        members = self._attr("matrices").get(name, {})
        if name in self or not all(member in self for member in members.values()):
            return {}
        return dict(members)

    def columns_behind(self, names: Iterable[str]) -> list[str]:
        """Return the columns that some names stand for. A matrix stands for several, and a constant for none."""
        columns: list[str] = []
        for name in names:
            if name in self:
                columns.append(name)
            else:
                columns.extend(self.matrix_columns(name).values())
        return columns

    def label(self, name: str) -> str:
        """Say what to call a variable in a table or a plot."""
        return self.labels.get(name) or name

    def value_labels(self, name: str) -> dict[float, str]:
        """Return the label of each of a column's codes that has one, whether it holds categories or numbers."""
        if isinstance(self.series(name).dtype, pd.CategoricalDtype):
            column = self._typed(name)
            assert isinstance(column, Factor)
            return {code: label for label, code in (column.scores or {}).items()}
        return {float(code): str(label) for code, label in self._attr("value_labels").get(name, ())}

    def row_name(self, position: int) -> str:
        return str(self.index[position])

    @property
    def source_code(self) -> str:
        """The code that gave the table, if that is known."""
        return str(self.attrs.get("call", ""))

    @property
    def reading_note(self) -> list[str]:
        """Sentences on whatever was assumed beyond a plain CSV file, and on the columns that have been used."""
        if "assumed" not in self.attrs:
            return []
        notes: list[str] = []
        if how := self._how_it_was_read():
            notes.append(console_only(f"Read {self.attrs.get('file')} {how}."))
        notes.extend(self.attrs.get("notes", ()))
        notes.extend(remark for name, remark in self._attr("remarks").items() if name in self._columns)
        notes.extend(self.left_out)
        return notes

    def _how_it_was_read(self) -> str:
        """Return a phrase such as "as a Qualtrics export with sep=';'". It is empty for a plain CSV file."""
        assumed = self._attr("assumed")
        unusual = [
            f"{key}={value!r}"
            for key, value in assumed.items()
            if key not in _NOT_OPTIONS and value != _PLAIN_CSV.get(key)
        ]
        phrases = []
        if "export" in assumed:
            phrases.append(f"as a {assumed['export']} export")
        if unusual:
            phrases.append(f"with {', '.join(unusual)}")
        return " ".join(phrases)

    def aligned(self, values: Any, role: str) -> Numeric | Factor:
        """Return a typed column from values given beside the data, one to a row. A Series is matched by its index."""
        if isinstance(values, pd.Series) and not values.index.equals(self.index):
            values = self._reindexed(values, role)
        series = as_series(values, role)
        if len(series) != self.n_rows:
            raise LinealError(f"{role} has {len(series):,} values for {self.n_rows:,} rows. Give one value to a row.")
        return series_column(series, role)

    def _reindexed(self, values: "pd.Series[Any]", role: str) -> "pd.Series[Any]":
        """Return a Series in the order of the frame's rows, or refuse it if its index seems to be of other rows."""
        found = self.index.isin(values.index)
        is_shifted = len(values) == len(self.index) and not found.all()
        if not values.index.is_unique or not found.any() or is_shifted:
            raise LinealError(
                f"The index of {role} does not match the data's. Pass {role} as an array to pair rows by position."
            )
        return values.reindex(self.index)


@cache
def _empty_frame() -> Frame:
    return Frame(pd.DataFrame(), shared=False)


def as_series(values: Any, role: str) -> "pd.Series[Any]":
    """Return one column of values as a Series. `role` is what an error calls them."""
    if isinstance(values, pd.Series):
        return values
    if type(values).__module__.startswith(("polars", "pyarrow")) and not hasattr(values, "columns"):
        return pd.Series(values.to_pandas())
    if isinstance(values, str) or np.ndim(values) != 1:
        raise LinealError(f"{role} must be one column of values, such as a list, an array or a Series.")
    return pd.Series(values)


def series_column(series: "pd.Series[Any]", role: str) -> Numeric | Factor:
    """Return a typed copy of a lone Series. One taken from a table has that table's codes and doubts in `attrs`."""
    if series.attrs and series.name is not None:
        return Frame(series.to_frame().copy(), series.attrs).column(str(series.name))
    return to_column(series.copy(), role)
