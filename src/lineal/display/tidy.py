"""Tidy tables, built without pandas' type inference, which would cost a small fit a third of its time."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

_TEXT = pd.StringDtype(na_value=np.nan)


@lru_cache(maxsize=64)
def _header(names: tuple[str, ...]) -> "pd.Index[str]":
    return pd.Index(names)


def tidy_frame(columns: Mapping[str, Any]) -> pd.DataFrame:
    """Each column is a list of strings or a sequence of numbers, and is copied."""
    blocks: list[tuple[Any, Any]] = []
    by_dtype: dict[Any, dict[int, Any]] = {}
    for position, values in enumerate(columns.values()):
        if len(values) and isinstance(values[0], str):
            blocks.append((pd.array(values, dtype=_TEXT), np.array([position])))
        else:
            array = np.asarray(values)
            by_dtype.setdefault(array.dtype, {})[position] = array
    blocks += [(np.array(list(arrays.values())), np.array(list(arrays))) for arrays in by_dtype.values()]
    (length,) = {len(values) for values in columns.values()}
    table: pd.DataFrame = create_dataframe_from_blocks(blocks, pd.RangeIndex(length), _header(tuple(columns)).view())
    return table


def one_row(figures: Mapping[str, Any]) -> pd.DataFrame:
    return tidy_frame({name: [value] for name, value in figures.items()})
