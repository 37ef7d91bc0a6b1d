"""This module converts a pandas column of any dtype to one of lineal's few kinds of column."""

import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lineal.data.columns import SECONDS_A_DAY, Factor, Numeric, as_factor
from lineal.data.labels import number_label
from lineal.data.value_labels import codes_of
from lineal.errors import LinealError

EXACT_INTEGERS = 2**53  # A float tells apart all the whole numbers below this.
_INT64_LIMIT = 2**63
_NUMERIC_CONTENT = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}  # These are infer_dtype's names.


def to_column(series: "pd.Series[Any]", name: str, codes: Mapping[str, float] | None = None) -> Numeric | Factor:
    """Return a Series as a typed column. `codes` are those of a labelled column's categories.

    A plain numeric column is viewed, not copied.
    """
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
        return Numeric(series.to_numpy(), "logical" if dtype.kind == "b" else "number")
    if isinstance(dtype, pd.CategoricalDtype):
        return _with_scores(_categorical(series.array), codes_of(dtype) or codes)
    if isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "index_type"):
        return _arrow_dictionary(series)

    content = pd.api.types.infer_dtype(series) if dtype == np.dtype(object) else ""
    is_decimal = getattr(dtype.type, "__name__", "") == "Decimal"
    if dtype.kind in "fiu" or content in _NUMERIC_CONTENT or is_decimal:
        return _numbers(series, name, content)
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
    if dtype.kind == "c" or content == "complex":
        raise _unusable(series, name, content)
    return _text(series, name, content)


def exceeds_floats(series: "pd.Series[Any]") -> bool:
    """Tell whether a Series is of integers, of which some are too large for floats to tell apart."""
    if series.dtype.kind not in "iu" or not series.count():
        return False
    return max(-int(series.min()), int(series.max())) >= EXACT_INTEGERS


def _numbers(series: "pd.Series[Any]", name: str, content: str) -> Numeric | Factor:
    """Return numbers as floats. Identifiers that would merge as floats stay integers if they can, or else are text."""
    floats = series.to_numpy(float, na_value=np.nan)
    is_whole = series.dtype.kind in "iu" or content == "integer"
    has_digits_to_lose = is_whole or series.dtype.kind != "f"  # Decimals have as many digits as they like.
    if not has_digits_to_lose or not (np.abs(floats) >= EXACT_INTEGERS).any():
        return Numeric(floats)
    if not is_whole:
        would_merge = series.nunique() > len(np.unique(floats[~np.isnan(floats)]))
        return _text(series, name, content) if would_merge else Numeric(floats)
    if not series.hasnans and np.abs(floats).max() < _INT64_LIMIT:
        return Numeric(series.to_numpy(np.int64))
    return _text(series, name, content)


def _text(series: "pd.Series[Any]", name: str, content: str) -> Factor:
    try:
        positions, distinct = pd.factorize(series)
        values = distinct.tolist()
        return Factor.of_text(
            positions, values if isinstance(series.dtype, pd.StringDtype) else list(map(_label, values))
        )
    except (TypeError, NotImplementedError):  # Values such as lists cannot be hashed.
        raise _unusable(series, name, content) from None


def _unusable(series: "pd.Series[Any]", name: str, content: str) -> LinealError:
    held = content or series.dtype
    return LinealError(f"Column '{name}' holds {held} values. Make it numbers, text, booleans or dates.")


def _label(value: object) -> str:
    """Write a value as the name of a level, as R would."""
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float):
        return number_label(value)
    return unicodedata.normalize("NFC", str(value))


def _arrow_dictionary(series: "pd.Series[Any]") -> Factor:
    import pyarrow as pa

    categories = pa.chunked_array(pa.array(series)).to_pandas()
    return _categorical(categories.array)


def _categorical(values: Any) -> Factor:
    """Return a pandas Categorical as a factor. Categories that are written alike make one level."""
    categories = values.categories
    if categories.dtype.kind == "M":
        dates = as_factor(_time(pd.Series(categories)))
        labels = tuple(dates.levels[code] for code in dates.codes)
    elif categories.dtype.kind in "iu":  # Identifiers come in their thousands, and no two are written alike.
        return Factor(values.codes.astype(np.intp), tuple(map(str, categories.tolist())), bool(values.ordered))
    else:
        labels = tuple(_label(value) for value in categories.tolist())
    factor = Factor(values.codes.astype(np.intp), labels, bool(values.ordered))
    return factor.with_levels(tuple(dict.fromkeys(labels)))


def _with_scores(factor: Factor, codes: Mapping[str, float] | None) -> Factor:
    """Return the factor with the codes as its scores, provided that every level still has a code."""
    if not isinstance(codes, Mapping):
        return factor
    scores = {_label(label): code for label, code in codes.items()}
    if all(level in scores for level in factor.levels):
        return replace(factor, scores=scores)
    return factor


def _time(series: "pd.Series[Any]") -> Numeric:
    in_utc = pd.to_datetime(series, utc=True).dt.tz_localize(None)
    stamps = in_utc.to_numpy("M8[us]", na_value=np.datetime64("NaT"))
    seconds = (stamps - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    has_zone = isinstance(series.dtype, pd.DatetimeTZDtype) or "tz=" in str(series.dtype)
    zone = series.dt.tz if has_zone else None
    return _days_or_seconds(Numeric(seconds, "seconds", zone=zone))


def _duration(series: "pd.Series[Any]") -> Numeric:
    seconds = pd.to_timedelta(series).dt.total_seconds().to_numpy(float, na_value=np.nan)
    return _days_or_seconds(Numeric(seconds, "seconds", is_duration=True))


def _days_or_seconds(times: Numeric) -> Numeric:
    """Return times in days if they are all whole days, since pandas has one type for both dates and times."""
    time_of_day = times.on_local_clock().values % SECONDS_A_DAY
    if (time_of_day > 0).any():
        return times
    return times.in_unit("days")
