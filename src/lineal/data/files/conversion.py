"""This module converts each part of a column to the type that was decided for the whole."""

import datetime as dt
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lineal.data.concatenation import ColumnArray
from lineal.data.convert import exceeds_floats
from lineal.data.files import strings, values
from lineal.data.files.column_types import ColumnType
from lineal.data.files.dates import latest_moment
from lineal.data.files.labelled import missing_codes
from lineal.data.files.missing_codes import MissingCodes
from lineal.data.files.options import Options, as_text
from lineal.data.files.passes import Piece, Place
from lineal.data.files.spellings import MISSING_AMONG_VALUES, other_mark
from lineal.data.files.table import Cells, Part, Table
from lineal.data.value_labels import labelled_dtype
from lineal.numerics.arrays import Array

_DTYPES_WHEN_EMPTY: dict[str, Any] = {"date": "M8[us]", "duration": "m8[us]", "boolean": "boolean"}


@dataclass(frozen=True)
class Conversion:
    """All that it takes to turn any piece into tables. `first_rows` gives the position of each piece's first row."""

    types: Mapping[str, ColumnType]
    first_rows: Mapping[Place, int]
    has_row_names: bool

    def column(self, table: Table, name: str, part: Part) -> ColumnArray:
        """Return a part's column in its decided type. A column that the file lacks is all missing."""
        raw = part.columns.get(name)
        if raw is None:
            raw = pd.Series(np.full(part.n_rows, np.nan))
        if isinstance(raw, Cells):
            return _from_cells(name, raw, self.types[name], table.options)
        return _from_stored(name, raw, self.types[name], table.options, table.value_labels.get(name, {}))

    def tables(self, piece: Piece) -> Iterator[pd.DataFrame]:
        """Yield the parts that have rows, each indexed as it is in the whole table."""
        start = self.first_rows[piece.place]
        plain = {name for name, column_type in self.types.items() if column_type.kind in ("whole", "number")}
        for part in piece.parts(list(self.types), plain):
            if not part.n_rows:
                continue
            stop = start + part.n_rows
            index: Any = part.row_names if self.has_row_names else pd.RangeIndex(start, stop)
            yield self._table_of(piece.table, part).set_axis(index)
            start = stop

    def _table_of(self, table: Table, part: Part) -> pd.DataFrame:
        columns = {}
        for name, column_type in self.types.items():
            column: Any = self.column(table, name, part)
            # Before pandas 3, text with no value in it could not be told from numbers.
            if column_type.kind == "text" and column.dtype == object and pd.isna(column).all():
                column = pd.array(column, dtype="string")
            columns[name] = column
        return pd.DataFrame(columns, copy=False, index=pd.RangeIndex(part.n_rows))


def _from_cells(name: str, cells: Cells, column_type: ColumnType, options: Options) -> ColumnArray:
    """Convert a column of a text file or a sheet."""
    kind = column_type.kind
    if kind == "empty":
        return np.full(len(cells.lines), np.nan)
    marks = options.missing_marks(name)
    if kind in ("whole", "long", "number"):
        numbers = _read_numbers(cells, column_type, marks)
        return _numbers(numbers, column_type, options.missing_codes(name))
    if kind in ("text", "stored", "labelled"):
        if column_type.keeps_na:
            marks.discard("NA")
        return _text(strings.without(cells.text, marks), column_type)
    text = _without_any_missing_mark(cells.text, marks)
    if kind == "boolean":
        return _booleans(text, column_type)
    if kind == "duration":
        return values.as_durations(text)
    return _dates(text, column_type, options)


def _booleans(text: pa.StringArray, column_type: ColumnType) -> ColumnArray:
    is_true = pc.equal(pc.utf8_lower(text), "true")
    if column_type.has_missing:
        return _array_of(is_true.to_pandas(types_mapper=lambda _: pd.BooleanDtype()))
    return np.asarray(is_true.to_numpy(zero_copy_only=False))


def _dates(text: pa.StringArray, column_type: ColumnType, options: Options) -> ColumnArray:
    stamps = values.as_dates(text, bool(column_type.dayfirst), latest_moment(options.last_year))
    if not column_type.offset:
        return stamps
    zone = dt.timezone(dt.timedelta(minutes=column_type.offset))
    return pd.DatetimeIndex(stamps, tz="UTC").tz_convert(zone).array


def _without_any_missing_mark(text: pa.StringArray, marks: set[str]) -> pa.StringArray:
    """Make null the `marks`, and also whatever means missing only among values."""
    text = strings.without(text, marks)
    found = pc.is_in(pc.utf8_lower(text), pa.array(list(MISSING_AMONG_VALUES), pa.string()))
    return pc.if_else(found, None, text) if found.true_count else text


def _read_numbers(cells: Cells, column_type: ColumnType, marks: set[str]) -> pa.Array:
    """Return the cells as Arrow numbers, by the quick way if they are plain."""
    plain = values.plain_numbers(cells, marks)
    if plain is not None:
        return plain
    text = _without_any_missing_mark(cells.text, marks)
    mark = cells.convention.mark
    if column_type.other_mark:
        mark = other_mark(mark)
    whole = column_type.kind != "number"
    if cells.stored is None:
        return values.as_numbers(text, mark, whole=whole)
    # The numbers that a workbook stores were written out with a point, whatever mark its cells of text have.
    stored = pc.if_else(cells.stored, text, None).cast(pa.int64() if whole else pa.float64())
    typed = values.as_numbers(pc.if_else(cells.stored, None, text), mark, whole=whole)
    return pc.coalesce(stored, typed)


def _numbers(numbers: pa.Array, column_type: ColumnType, missing: MissingCodes) -> ColumnArray:
    """Return Arrow numbers in the dtype of the whole column, with the user's `missing` codes made missing."""
    if column_type.kind == "long":
        return _long_numbers(numbers, column_type, missing)
    array: Array = numbers.to_numpy(zero_copy_only=False)
    if column_type.kind == "number" or column_type.has_missing:
        array = array.astype(float, copy=False)
    elif array.dtype.kind == "f":  # Arrow does not read a plus sign in an integer.
        array = array.astype(np.int64)
    if missing:
        # The code -8 also stands for -8.0 and -8,00. A workbook's long numbers are floats, so all match as floats.
        is_code = missing.among_numbers(array.astype(float, copy=False))
        if is_code.any():
            return np.where(is_code, np.nan, array)
    return array


def _long_numbers(numbers: pa.Array, column_type: ColumnType, missing: MissingCodes) -> ColumnArray:
    """Return whole numbers that floats would merge as integers, with room for gaps if there are any."""
    integers: Array = numbers.cast(pa.int64()).fill_null(0).to_numpy()
    is_gap = numbers.is_null().to_numpy(zero_copy_only=False) | missing.among_numbers(integers)
    if column_type.has_missing or is_gap.any():
        return pd.arrays.IntegerArray(integers, is_gap, copy=True)
    return integers


def _text(text: pa.StringArray, column_type: ColumnType) -> ColumnArray:
    """Return text as pandas holds it, with each value in the spelling that was chosen for it."""
    if spellings := column_type.spellings:
        originals = pa.array(list(spellings), text.type)
        replacements = pa.array(list(spellings.values()), text.type)
        text = pc.coalesce(replacements.take(pc.index_in(text, originals)), text)
    return _array_of(text.to_pandas())


def _from_stored(
    name: str, column: "pd.Series[Any]", column_type: ColumnType, options: Options, labels: Mapping[Any, str]
) -> ColumnArray:
    """Convert a column whose type its file declares. The decided type may be another, if other files differ."""
    column = _without_codes(name, column, options, labels)
    kind = column_type.kind
    if kind == "labelled":
        positions = pd.Index(list(column_type.categories)).get_indexer(pd.Index(column))
        return pd.Categorical.from_codes(positions, dtype=labelled_dtype(column_type.categories))
    # Text, categories and other objects all have the dtype kind "O", and stay as they are unless they are respelt.
    if kind == "text" and (column.dtype.kind != "O" or column_type.spellings):
        texts = [None if pd.isna(value) else _written(value) for value in column.tolist()]
        return _text(pa.array(texts, pa.string()), column_type)
    if kind == "number" or (kind == "whole" and column_type.has_missing):
        return column.to_numpy(float, na_value=np.nan)
    if kind in _DTYPES_WHEN_EMPTY and column.isna().all():
        empty: ColumnArray = pd.array([None] * len(column), dtype=_DTYPES_WHEN_EMPTY[kind])
        return empty
    return _array_of(column)


def _array_of(column: "pd.Series[Any]") -> ColumnArray:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _written(value: object) -> str:
    return as_text(value) if isinstance(value, float) else str(value)


def _without_codes(
    name: str, column: "pd.Series[Any]", options: Options, labels: Mapping[Any, str]
) -> "pd.Series[Any]":
    """Make the user's codes missing. A code matches as a number, as text, or by its label."""
    codes = options.missing_codes(name)
    if not codes or column.dtype.kind in "bMm":
        return column
    labelled = missing_codes(name, labels, options)
    if isinstance(column.dtype, pd.CategoricalDtype):
        dropped = [level for level in column.cat.categories if level in codes or level in labelled]
        return column.cat.remove_categories(dropped)
    found = codes.among(column)
    if labelled:
        found = found | column.isin(labelled).to_numpy(bool)
    if not found.any():
        return column
    if isinstance(column.dtype, np.dtype) and exceeds_floats(column):
        # Masking NumPy's integers would make floats of them.
        return pd.Series(pd.arrays.IntegerArray(column.to_numpy(), found), index=column.index)
    return column.mask(found)
