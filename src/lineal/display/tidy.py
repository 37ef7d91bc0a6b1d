"""This module builds tidy tables without pandas' type inference, which would cost a small fit a third of its time."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

_TEXT_DTYPE = pd.Series(["text"]).dtype  # It is str from pandas 3 on, and object before.


@lru_cache(maxsize=64)
def _header(names: tuple[str, ...]) -> "pd.Index[str]":
    return pd.Index(names)


def tidy_frame(columns: Mapping[str, Any]) -> pd.DataFrame:
    """Return a DataFrame of the columns. Each is a list of strings or a sequence of numbers, and is copied."""
    arrays: dict[int, Any] = {}
    for position, values in enumerate(columns.values()):
        is_text = len(values) > 0 and isinstance(values[0], str)
        arrays[position] = pd.array(values, dtype=_TEXT_DTYPE) if is_text else np.array(values)
    (length,) = {len(values) for values in columns.values()}  # This fails unless all have the same length.
    table = pd.DataFrame(arrays, index=pd.RangeIndex(length), copy=False)
    table.columns = _header(tuple(columns)).view()  # A view keeps one table from renaming the cached header.
    return table


def one_row(figures: Mapping[str, Any]) -> pd.DataFrame:
    """Return a DataFrame with one row, and a column for each of the named values."""
    return tidy_frame({name: [value] for name, value in figures.items()})
