"""From pandas columns of any dtype to lineal's few kinds."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lineal.data.columns import SECONDS_A_DAY, Factor, Numeric, as_factor
from lineal.data.labels import number_label
from lineal.data.value_labels import codes_of
from lineal.errors import LinealError

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_EXACT_INTEGERS = 2**53


def to_column(series: "pd.Series[Any]", name: str, codes: Mapping[str, float] | None = None) -> Numeric | Factor:
    """Plain numeric columns are viewed, not copied. `codes` are those of a labelled column's categories."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
        return Numeric(series.to_numpy(), "logical" if dtype.kind == "b" else "number")
    if isinstance(dtype, pd.CategoricalDtype):
        return _with_scores(_categorical(series.array), codes_of(dtype) or codes)
    if isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "index_type"):
        import pyarrow as pa

        return _categorical(pa.chunked_array(pa.array(series)).to_pandas().array)
    content = pd.api.types.infer_dtype(series) if dtype == np.dtype(object) else ""
    if dtype.kind in "fiu" or content in _NUMBERS or getattr(dtype.type, "__name__", "") == "Decimal":
        numbers = series.to_numpy(float, na_value=np.nan)
        is_whole = dtype.kind in "iu" or content == "integer"
        if not (is_whole and (np.abs(numbers) >= _EXACT_INTEGERS).any()):
            return Numeric(numbers)
        if not series.hasnans and np.abs(numbers).max() < 2**63:
            return Numeric(series.to_numpy(np.int64))
        # As floats, such identifiers would merge, so they are taken as text below.
    if dtype.kind == "b" or content == "boolean":
        return Numeric(series.to_numpy(float, na_value=np.nan), "logical")
    if isinstance(dtype, pd.PeriodDtype):
        return _time(series.dt.to_timestamp())
    if dtype.kind == "M" or content in ("date", "datetime", "datetime64"):
        return _time(series)
    if dtype.kind == "m" or content in ("timedelta", "timedelta64"):
        return _duration(series)
    if content == "time" or str(dtype).startswith("time"):
        return _duration(series.astype(object).map(str, na_action="ignore"))
    if dtype.kind != "c" and content != "complex":
        try:
            positions, distinct = pd.factorize(series)
            return Factor.of_text(positions, [_label(value) for value in distinct.tolist()])
        except (TypeError, NotImplementedError):
            pass
    raise LinealError(f"Column '{name}' holds {content or dtype} values. Make it numbers, text, booleans or dates.")


def _label(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    return number_label(value) if isinstance(value, float) else unicodedata.normalize("NFC", str(value))


def _categorical(values: Any) -> Factor:
    categories = values.categories
    if categories.dtype.kind == "M":
        dates = as_factor(_time(pd.Series(categories)))
        labels = tuple(dates.levels[code] for code in dates.codes)
    else:
        labels = tuple(_label(value) for value in categories.tolist())
    factor = Factor(values.codes.astype(np.intp), labels, bool(values.ordered))
    return factor.with_levels(tuple(dict.fromkeys(labels)))


def _with_scores(factor: Factor, codes: Mapping[str, float] | None) -> Factor:
    """Codes hold only while every category is still one of theirs."""
    if not isinstance(codes, Mapping):
        return factor
    scores = {_label(label): code for label, code in codes.items()}
    return replace(factor, scores=scores) if scores.keys() >= set(factor.levels) else factor


def _time(series: "pd.Series[Any]") -> Numeric:
    stamps = pd.to_datetime(series, utc=True).dt.tz_localize(None).to_numpy("M8[us]", na_value=np.datetime64("NaT"))
    seconds = (stamps - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    zone = series.dt.tz if isinstance(series.dtype, pd.DatetimeTZDtype) or "tz=" in str(series.dtype) else None
    return _days_or_seconds(Numeric(seconds, "seconds", zone=zone))


def _duration(series: "pd.Series[Any]") -> Numeric:
    seconds = pd.to_timedelta(series).dt.total_seconds().to_numpy(float, na_value=np.nan)
    return _days_or_seconds(Numeric(seconds, "seconds", is_duration=True))


def _days_or_seconds(times: Numeric) -> Numeric:
    """pandas has one type for dates and times, so whole days are taken for dates."""
    return times if (times.on_local_clock().values % SECONDS_A_DAY > 0).any() else times.in_unit("days")


def arrow_to_pandas(table: Any) -> pd.DataFrame:
    """Convert an Arrow table. Whole numbers with gaps become floats, unless a float could not tell them apart."""
    import pyarrow as pa
    import pyarrow.compute as pc

    for j, field in enumerate(table.schema):  # Polars numbers its categories in a way that PyArrow 18 cannot convert.
        if pa.types.is_dictionary(field.type) and pa.types.is_unsigned_integer(field.type.index_type):
            signed = pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered)
            table = table.set_column(j, field.name, table.column(j).cast(signed))
    frame: pd.DataFrame = table.to_pandas(split_blocks=True, date_as_object=False, use_threads=False)
    for field, column in zip(table.schema, table.columns, strict=True):
        if column.null_count and field.type in (pa.int64(), pa.uint64()) and field.name in frame.columns:
            limits = pc.min_max(column).as_py().values()
            if any(abs(limit or 0) >= _EXACT_INTEGERS for limit in limits):
                frame[field.name] = pd.array(column.to_pylist(), "Int64" if field.type == pa.int64() else "UInt64")
    return frame


def joined(name: str, arrays: Sequence[Any]) -> Any:
    """Put a column's parts together, in an array of its own that can be changed.

    Categories keep their order if one part has them all, and are otherwise sorted as text or numbers are.
    """
    arrays = [array.to_numpy() if type(array) is pd.arrays.NumpyExtensionArray else array for array in arrays]
    if all(isinstance(array, np.ndarray) and array.dtype == arrays[0].dtype for array in arrays):
        return np.concatenate(arrays)
    whole = pd.concat([pd.Series(array, dtype=array.dtype) for array in arrays], ignore_index=True)
    dtypes = [array.dtype for array in arrays if isinstance(array.dtype, pd.CategoricalDtype)]
    if dtypes and whole.dtype != "category":
        widest = max(dtypes, key=lambda dtype: len(dtype.categories))
        if whole.dropna().isin(widest.categories).all():
            whole = whole.astype(object).astype(widest)
        elif widest.ordered:
            raise LinealError(f"The parts disagree on the ordered categories of '{name}'. Give them all the same.")
        elif widest.categories.dtype.kind in "fiu":
            whole = whole.astype("category")
    return whole.to_numpy(copy=True) if isinstance(whole.dtype, np.dtype) else whole.array.copy()
