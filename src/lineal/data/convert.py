"""From pandas columns of any dtype to lineal's few kinds."""

from typing import Any

import numpy as np
import pandas as pd

from lineal.data.columns import SECONDS_A_DAY, Factor, Numeric, as_factor
from lineal.data.labels import number_label
from lineal.errors import LinealError

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}


def to_column(series: "pd.Series[Any]", name: str) -> Numeric | Factor:
    """Plain numeric columns are viewed, not copied."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
        return Numeric(series.to_numpy(), "logical" if dtype.kind == "b" else "number")
    if isinstance(dtype, pd.CategoricalDtype):
        return _categorical(series.array)
    if isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "index_type"):
        import pyarrow as pa

        return _categorical(pa.chunked_array(pa.array(series)).to_pandas().array)
    content = pd.api.types.infer_dtype(series) if dtype == np.dtype(object) else ""
    if dtype.kind in "fiu" or content in _NUMBERS or getattr(dtype.type, "__name__", "") == "Decimal":
        return Numeric(series.to_numpy(float, na_value=np.nan))
    if dtype.kind == "b" or content == "boolean":
        return Numeric(series.to_numpy(float, na_value=np.nan), "logical")
    if isinstance(dtype, pd.PeriodDtype):
        return _time(series.dt.to_timestamp())
    if dtype.kind == "M" or content in ("date", "datetime", "datetime64"):
        return _time(series)
    if dtype.kind == "m" or content in ("timedelta", "timedelta64"):
        return _days_or_seconds(pd.to_timedelta(series).dt.total_seconds().to_numpy(float, na_value=np.nan))
    if dtype.kind != "c" and content != "complex":
        try:
            codes, distinct = pd.factorize(series)
            return Factor.of_text(codes, [_label(value) for value in distinct.tolist()])
        except (TypeError, NotImplementedError):
            pass
    raise LinealError(f"Column '{name}' holds {content or dtype} values. Make it numbers, text, booleans or dates.")


def _label(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    return number_label(value) if isinstance(value, float) else str(value)


def _categorical(values: Any) -> Factor:
    categories = values.categories
    if categories.dtype.kind == "M":
        dates = as_factor(_time(pd.Series(categories)))
        labels = tuple(dates.levels[code] for code in dates.codes)
    else:
        labels = tuple(_label(value) for value in categories.tolist())
    factor = Factor(values.codes.astype(np.intp), labels, bool(values.ordered))
    return factor.with_levels(tuple(dict.fromkeys(labels)))


def _time(series: "pd.Series[Any]") -> Numeric:
    stamps = pd.to_datetime(series, utc=True).dt.tz_localize(None).to_numpy("M8[us]", na_value=np.datetime64("NaT"))
    return _days_or_seconds((stamps - np.datetime64(0, "us")) / np.timedelta64(1, "s"))


def _days_or_seconds(seconds: Any) -> Numeric:
    """pandas has one type for dates and times, so whole days are taken for dates."""
    if (seconds % SECONDS_A_DAY > 0).any():
        return Numeric(seconds, "seconds")
    return Numeric(seconds / SECONDS_A_DAY, "days")
