"""Converting one part of a column to the type that was decided for the whole."""

import datetime as dt
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lineal.data.files import strings, values
from lineal.data.files.column_types import ColumnType
from lineal.data.files.dates import latest_moment
from lineal.data.files.labelled import missing_codes
from lineal.data.files.options import Options, as_text
from lineal.data.files.profile import sure_marks
from lineal.data.files.spellings import MISSING_AMONG_VALUES
from lineal.data.files.table import Cells, RawColumn
from lineal.data.value_labels import labelled_dtype


def converted(name: str, column: RawColumn, kind: ColumnType, options: Options, labels: Mapping[Any, str]) -> Any:
    """Return a NumPy or a pandas array."""
    if isinstance(column, Cells):
        return _from_cells(name, column, kind, options)
    return _from_stored(name, column, kind, options, labels)


def blank(n_rows: int) -> Any:
    """Return the stand-in for a column that a file lacks."""
    return pd.Series(np.full(n_rows, np.nan))


def _from_cells(name: str, cells: Cells, kind: ColumnType, options: Options) -> Any:
    if kind.kind == "empty":
        return np.full(len(cells.lines), np.nan)
    marks = sure_marks(name, options)
    if kind.kind in ("whole", "long", "number"):
        return _numbers(_read_numbers(cells, kind, marks), kind, options.missing_numbers(name))
    if kind.kind in ("text", "stored", "labelled"):
        return _text(strings.without(cells.text, marks - {"NA"} if kind.keeps_na else marks), kind)
    text = _present(cells.text, marks)
    if kind.kind == "boolean":
        truth = pc.equal(pc.utf8_lower(text), "true")
        if kind.has_missing:
            return truth.to_pandas(types_mapper=lambda _: pd.BooleanDtype()).array
        return truth.to_numpy(zero_copy_only=False)
    if kind.kind == "duration":
        return values.as_durations(text)
    stamps = values.as_dates(text, bool(kind.dayfirst), latest_moment(options.last_year))
    if not kind.offset:
        return stamps
    return pd.DatetimeIndex(stamps, tz="UTC").tz_convert(dt.timezone(dt.timedelta(minutes=kind.offset))).array


def _present(text: Any, marks: set[str]) -> Any:
    """Make null whatever means missing among values."""
    text = strings.without(text, marks)
    found = pc.is_in(pc.utf8_lower(text), pa.array(list(MISSING_AMONG_VALUES), pa.string()))
    return pc.if_else(found, None, text) if found.true_count else text


def _read_numbers(cells: Cells, kind: ColumnType, marks: set[str]) -> Any:
    plain = values.plain_numbers(cells, marks)
    if plain is not None:
        return plain
    text = _present(cells.text, marks)
    mark = cells.convention.other if kind.other_mark else cells.convention.mark
    whole = kind.kind != "number"
    if cells.stored is None:
        return values.as_numbers(text, mark, whole=whole)
    stored = pc.if_else(cells.stored, text, None).cast(pa.int64() if whole else pa.float64())
    return pc.coalesce(stored, values.as_numbers(pc.if_else(cells.stored, None, text), mark, whole=whole))


def _numbers(numbers: Any, kind: ColumnType, missing: Sequence[float]) -> Any:
    if kind.kind == "long" and kind.has_missing:
        return numbers.cast(pa.int64()).to_pandas(types_mapper=lambda _: pd.Int64Dtype()).array
    array = numbers.to_numpy(zero_copy_only=False)
    if kind.kind == "number" or kind.has_missing:
        array = array.astype(float, copy=False)
    elif array.dtype.kind == "f":  # Arrow does not read a plus sign in an integer.
        array = array.astype(np.int64)
    # The code -8 also stands for -8.0 and -8,00.
    if missing and (found := np.isin(array, missing)).any():
        return np.where(found, np.nan, array)
    return array


def _text(text: Any, kind: ColumnType) -> Any:
    if kind.spellings:
        positions = pc.index_in(text, pa.array(list(kind.spellings), text.type))
        text = pc.coalesce(pa.array(list(kind.spellings.values()), text.type).take(positions), text)
    return _array_of(text.to_pandas())


def _from_stored(
    name: str, column: "pd.Series[Any]", kind: ColumnType, options: Options, labels: Mapping[Any, str]
) -> Any:
    column = _without_codes(name, column, options, labels)
    if kind.kind == "labelled":
        positions = pd.Index(list(kind.categories)).get_indexer(pd.Index(column))
        return pd.Categorical.from_codes(positions, dtype=labelled_dtype(kind.categories))
    if kind.kind == "text" and isinstance(column.dtype, pd.CategoricalDtype) and not kind.spellings:
        return column.array
    if kind.kind == "text" and (column.dtype.kind != "O" or kind.spellings):
        texts = [None if pd.isna(value) else _written(value) for value in column.tolist()]
        return _text(pa.array(texts, pa.string()), kind)
    if kind.kind == "number" or (kind.kind == "whole" and kind.has_missing):
        return column.to_numpy(float, na_value=np.nan)
    if kind.kind in ("date", "duration", "boolean") and column.isna().all():
        empty: Any = {"date": "M8[us]", "duration": "m8[us]", "boolean": "boolean"}[kind.kind]
        return pd.array([None] * len(column), dtype=empty)
    return _array_of(column)


def _array_of(column: "pd.Series[Any]") -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _written(value: Any) -> str:
    return as_text(value) if isinstance(value, float) else str(value)


def _without_codes(
    name: str, column: "pd.Series[Any]", options: Options, labels: Mapping[Any, str]
) -> "pd.Series[Any]":
    """Make the user's codes missing. A code matches as a number, as text, or by its label."""
    texts = options.missing_texts(name)
    if not texts or column.dtype.kind in "bMm":
        return column
    codes = {*texts, *options.missing_numbers(name), *missing_codes(name, labels, options)}
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_categories([level for level in column.cat.categories if level in codes])
    is_numeric = column.dtype.kind in "fiu"
    found = column.isin([code for code in codes if isinstance(code, str) != is_numeric])
    return column.mask(found) if found.any() else column
