"""A snapshot of the user's table, whose columns are typed when first asked for."""

import os
import unicodedata
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from lineal.data.columns import Factor, Numeric
from lineal.data.convert import to_column
from lineal.data.files.options import Options, assumptions_note
from lineal.data.streams.source import as_source, needs_memory
from lineal.errors import LinealError, suggestion

Data: TypeAlias = Any  # a pandas, Polars or Arrow table, a dict of columns, or a path

_NO_TABLE = pd.DataFrame()
_MANY_COLUMNS = 50


class Frame:
    """Copy-on-write makes the snapshot free, and later changes to the user's table do not reach it.

    `partly_read` is the file of which only some columns were read, so that a later formula can fetch others.
    """

    def __init__(self, table: pd.DataFrame, partly_read: Path | None = None) -> None:
        self.partly_read = partly_read
        self.is_head = False  # only the first rows of streamed data
        self.source_code: str = table.attrs.get("call", "")
        self.reading_note = assumptions_note(table.attrs.get("file", ""), table.attrs.get("assumed", {}))
        self.table = pd.DataFrame(table)
        self.labels: Mapping[str, str] = dict(table.attrs.get("labels", {}))
        self.n_rows = len(table)
        self._keys = table.columns.tolist()
        self.names = [unicodedata.normalize("NFC", str(key)) for key in self._keys]
        self._key_of = dict(zip(self.names, self._keys, strict=True))
        self.unread: list[str] = []
        self._columns: dict[str, Numeric | Factor] = {}

    @classmethod
    def of_columns(cls, columns: Mapping[str, Numeric | Factor], n_rows: int) -> "Frame":
        """Typed columns to evaluate expressions on, with no table behind them."""
        frame = cls(_NO_TABLE)
        frame.n_rows, frame.names, frame._columns = n_rows, list(columns), dict(columns)
        frame._key_of = dict(zip(columns, columns, strict=True))
        return frame

    def __contains__(self, name: str) -> bool:
        return name in self._key_of

    def series(self, name: str) -> "pd.Series[Any]":
        name = unicodedata.normalize("NFC", name)
        if name not in self._key_of:
            raise LinealError(
                f"The data has no column '{name}'. {suggestion(name, dict.fromkeys(self.names + self.unread))}"
            )
        if len(self._key_of) < len(self.names) and self.names.count(name) > 1:
            raise LinealError(f"The data has {self.names.count(name)} columns named '{name}'. Rename all but one.")
        series: pd.Series[Any] = self.table[self._key_of[name]]
        return series

    def column(self, name: str) -> Numeric | Factor:
        if name not in self._columns and len(self._columns) == _MANY_COLUMNS:
            self._take_all_floats()
        if name not in self._columns:
            self._columns[name] = to_column(self.series(name), name)
        return self._columns[name]

    def _take_all_floats(self) -> None:
        """In a short, wide table, making a Series of each column would cost more than the fit."""
        if self.n_rows <= 2000 and len(self._key_of) == len(self.names):
            floats = np.flatnonzero(self.table.dtypes.to_numpy() == np.dtype(float))
            block = np.ascontiguousarray(self.table.iloc[:, floats].to_numpy().T)
            self._columns |= {self.names[j]: Numeric(values) for j, values in zip(floats.tolist(), block, strict=True)}

    def label(self, name: str) -> str:
        """What to call a variable in a table or a plot."""
        return self.labels.get(name) or name

    def row_name(self, position: int) -> str:
        return str(self.table.index[position])

    def aligned(self, values: Any, role: str) -> Numeric | Factor:
        """An array or Series given beside the data, one value to a row. A Series is matched by its index."""
        index = self.table.index
        if isinstance(values, pd.Series) and not values.index.equals(index):
            if not (values.index.is_unique and index.isin(values.index).any()) or (
                len(values) == len(index) and not index.isin(values.index).all()
            ):
                raise LinealError(
                    f"The index of {role} does not match the data's. Pass {role} as an array to pair rows by position."
                )
            values = values.reindex(index)
        series = as_series(values, role)
        if len(series) != self.n_rows:
            raise LinealError(f"{role} has {len(series):,} values for {self.n_rows:,} rows. Give one value to a row.")
        return to_column(series.copy(), role)


def as_series(values: Any, role: str) -> "pd.Series[Any]":
    if isinstance(values, pd.Series):
        return values
    if type(values).__module__.startswith(("polars", "pyarrow")) and not hasattr(values, "columns"):
        return pd.Series(values.to_pandas())
    if isinstance(values, str) or np.ndim(values) != 1:
        raise LinealError(f"{role} must be one column of values, such as a list, an array or a Series.")
    return pd.Series(values)


def as_frame(data: Data, needed: Collection[str] | None = None) -> Frame:
    """Take any kind of `data`. Of a file, only the `needed` columns are read."""
    if isinstance(data, pd.DataFrame):
        return Frame(data)
    if isinstance(data, Frame):
        lacking = needed is None or not all(name in data for name in needed)
        return _from_file(data.partly_read, needed) if data.partly_read and lacking else data
    if as_source(data) is not None:
        raise needs_memory()
    if isinstance(data, str | os.PathLike):
        return _from_file(Path(data), needed)
    if isinstance(data, pd.Series):
        return Frame(data.to_frame("x" if data.name is None else data.name))
    if isinstance(data, Mapping):
        return Frame(_from_mapping(data))
    if hasattr(data, "__arrow_c_stream__"):
        return Frame(_from_arrow(data))
    raise LinealError(
        f"data is a {type(data).__name__}. Give a pandas, Polars or Arrow table, a dict of columns or a file's path."
    )


def _from_file(path: Path, needed: Collection[str] | None) -> Frame:
    from lineal.data.files.read import read_with

    options = Options(wanted=needed)
    frame = Frame(read_with(path, options), None if needed is None else path.resolve())
    frame.unread = options.unread
    return frame


def _from_mapping(data: Mapping[Any, Any]) -> pd.DataFrame:
    columns = {name: values for name, values in data.items() if not np.isscalar(values)}
    lengths = {name: len(as_series(values, f"Column '{name}'")) for name, values in columns.items()}
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"'{name}' has {length:,}" for name, length in lengths.items())
        raise LinealError(f"The columns differ in length: {found}. Give each the same number of values.")
    return pd.DataFrame(dict(data), index=None if columns else pd.RangeIndex(1))


def _from_arrow(data: Any) -> pd.DataFrame:
    import pyarrow as pa

    from_polars = type(data).__module__.startswith("polars")
    if from_polars:
        # A Categorical has no order of its own, so it counts as text. An Enum's levels have one, but are no scale.
        data = data.cast({name: str for name, dtype in data.schema.items() if type(dtype).__name__ == "Categorical"})
        data = data.to_arrow()
    table = data if isinstance(data, pa.Table) else pa.table(data)
    frame: pd.DataFrame = table.to_pandas(split_blocks=True, date_as_object=False)
    for name in frame.select_dtypes("category") if from_polars else ():
        frame[name] = frame[name].cat.as_unordered()
    return frame
