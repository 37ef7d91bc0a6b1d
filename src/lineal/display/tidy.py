"""This module builds tidy tables without pandas' type inference, which would cost a small fit a third of its time."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

Columns: TypeAlias = Mapping[str, Any]  # A table that is not yet a DataFrame.
_TEXT_DTYPE = pd.Series(["text"]).dtype  # It is str from pandas 3 on, and object before.


@lru_cache(maxsize=64)
def _header(names: tuple[str, ...]) -> "pd.Index[str]":
    return pd.Index(names)


def _text_array(values: Any) -> Any:
    plain: Any = list(map(str, values))  # Text that has a form for a paper becomes an ordinary string.
    return pd.array(plain, dtype=_TEXT_DTYPE)


def tidy_frame(columns: Columns) -> pd.DataFrame:
    """Return a DataFrame of the columns. Each is a list of strings or a sequence of numbers, and is copied."""
    arrays: dict[int, Any] = {}
    for position, values in enumerate(columns.values()):
        is_text = len(values) > 0 and isinstance(values[0], str)
        arrays[position] = _text_array(values) if is_text else np.array(values)
    (length,) = {len(values) for values in columns.values()}  # This fails unless all have the same length.
    table = pd.DataFrame(arrays, index=pd.RangeIndex(length), copy=False)
    table.columns = _header(tuple(columns)).view()  # A view keeps one table from renaming the cached header.
    return table


def one_row(figures: Mapping[str, Any]) -> pd.DataFrame:
    """Return a DataFrame with one row, and a column for each of the named values."""
    return tidy_frame({name: [value] for name, value in figures.items()})


def records(columns: Columns) -> list[dict[str, Any]]:
    """Return each row's values by the names of their columns."""
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def only_rows(columns: Columns, is_kept: Any) -> dict[str, Any]:
    """Return the rows for which a mask is true."""
    kept = {}
    for name, values in columns.items():
        kept[name] = values[is_kept] if isinstance(values, np.ndarray) else list(compress(values, is_kept))
    return kept
