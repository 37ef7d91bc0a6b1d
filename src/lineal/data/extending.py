"""This module adds columns to the user's table, and returns a table of the same type."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import pandas as pd

from lineal.data.frame import Frame
from lineal.data.inputs import Data
from lineal.numerics.arrays import Array

_ATTRS_BY_COLUMN = ("labels", "codes", "value_labels", "doubts", "remarks")


def with_columns(data: Data, frame: Frame, columns: Mapping[str, Array], code: str = "") -> Any:
    """Return a copy of the `data`, whose snapshot is `frame`, with more columns of floats, in which NaN is missing.

    A Polars or Arrow table and a dict keep their type, and anything else gives a DataFrame with the frame's `attrs`.
    `code` is the call that gives the result, for a report to show.
    """
    library = type(data).__module__.partition(".")[0]
    if isinstance(data, Mapping):
        return {**data, **{name: _beside(data, frame, values) for name, values in columns.items()}}
    if library == "polars" and hasattr(data, "with_columns"):
        import polars as pl

        return data.with_columns([pl.Series(name, values, nan_to_null=True) for name, values in columns.items()])
    if library == "pyarrow" and hasattr(data, "append_column"):
        import pyarrow as pa

        for name, values in columns.items():
            if name not in frame:
                data = data.append_column(name, pa.array(values, from_pandas=True))
        return data

    added = {name: values for name, values in columns.items() if name not in frame}
    own = frame.table
    table = pd.concat([own, pd.DataFrame(added, index=own.index, copy=False)], axis=1)
    table.columns.name = own.columns.name
    if isinstance(data, pd.DataFrame) and type(data) is not pd.DataFrame:
        table = data._constructor(table).__finalize__(data)  # type: ignore[operator]
    table.attrs = _attrs_for(frame, added, code)
    return table


def _beside(data: Mapping[Any, Any], frame: Frame, values: Array) -> Any:
    """Return a new column for a dict. Among Series it is one too, since those are matched by their index."""
    has_series = any(isinstance(column, pd.Series) for column in data.values())
    return pd.Series(values, index=frame.index) if has_series else values


def _attrs_for(frame: Frame, added: Mapping[str, Array], code: str) -> dict[Any, Any]:
    """Return the frame's `attrs`, less what they still say of dropped columns whose names are now taken again."""
    attrs = deepcopy(frame.attrs)
    for key in _ATTRS_BY_COLUMN:
        if isinstance(attrs.get(key), Mapping):
            attrs[key] = {name: entry for name, entry in attrs[key].items() if name not in added}
    if code and added:
        attrs["call"] = code
    return attrs
