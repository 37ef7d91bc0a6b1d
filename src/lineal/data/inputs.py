"""This module takes whatever the user passes as `data`, as a frame in memory or as a source of parts."""

import os
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from lineal.data.arrow_tables import arrow_to_pandas
from lineal.data.files.paths import FileSet, find_files, is_location
from lineal.data.frame import Frame, as_series
from lineal.data.kinds import DataKind
from lineal.data.matrices import spread_matrices
from lineal.data.streams.source import Source, needs_memory
from lineal.errors import LinealError

if TYPE_CHECKING:
    from lineal.data.files.reader import Reader

Data: TypeAlias = Any  # A pandas, Polars, Arrow or Dask table, a dict of columns, a path, a pattern or a stream.

STREAMED_BYTES = 2**30


def is_streamed(files: FileSet) -> bool:
    """Tell whether files are streamed rather than loaded.

    A pattern, a folder and a list of paths are streamed, and so is one text or Parquet file of over 1 GB.
    """
    if not files.is_single:
        return True
    path = files.paths[0]
    most_loaded_bytes = int(os.environ.get("LINEAL_STREAM_BYTES") or STREAMED_BYTES)
    if path.stat().st_size <= most_loaded_bytes:
        return False
    from lineal.data.files.formats import SUFFIXES

    streamable = {*SUFFIXES["text"], *SUFFIXES["parquet"]}
    return any(suffix.lower() in streamable for suffix in path.suffixes)


def _reader(files: FileSet) -> "Reader":
    """Open files with the default options. The reader is imported here so that data in memory does not wait for it."""
    from lineal.data.files.options import Options
    from lineal.data.files.reader import Reader

    return Reader(files, Options())


def as_source(data: Data) -> Source | None:
    """Return the data as a source of parts, or None if it belongs in memory."""
    if isinstance(data, pd.DataFrame):
        return None
    if isinstance(data, Source):
        return data
    if type(data).__module__.startswith("dask") and hasattr(data, "columns"):
        from lineal.data.streams.partitions import Partitions

        return Partitions(data)
    if is_location(data):
        files = find_files(data)
        if is_streamed(files):
            from lineal.data.streams.files import Files

            return Files(_reader(files))
    return None


def as_frame(data: Data, needed: Collection[str] | None = None) -> Frame:
    """Return `data` as a frame in memory. Of a file, the `needed` columns are read now and others later."""
    if isinstance(data, pd.DataFrame):
        return Frame(data)
    if isinstance(data, Frame):
        data.fetch(None if needed is None else list(needed))
        return data
    if isinstance(data, DataKind):
        raise data.refused()
    if as_source(data) is not None:
        raise needs_memory()
    if is_location(data):
        from lineal.data.file_frame import FileFrame

        reader = _reader(find_files(data))
        return as_frame(FileFrame(reader), needed)
    if isinstance(data, pd.Series):
        name = "x" if data.name is None else data.name
        return Frame(data.to_frame(name), data.attrs)
    if isinstance(data, Mapping):
        columns, matrices = spread_matrices(data)
        return Frame(_from_mapping(columns), {"matrices": matrices}, shared=False)
    if hasattr(data, "__arrow_c_stream__"):
        is_polars = type(data).__module__.startswith("polars")
        table = _from_polars(data) if is_polars else _from_arrow(data)
        return Frame(table, shared=False)
    raise LinealError(
        f"data is a {type(data).__name__}. Give a pandas, Polars or Arrow table, a dict of columns or a file's path."
    )


def _from_mapping(data: Mapping[Any, Any]) -> pd.DataFrame:
    """Return a dict of columns as a table. A scalar is repeated down its column, and scalars alone make one row."""
    columns = {name: values for name, values in data.items() if not np.isscalar(values)}
    lengths = {name: len(as_series(values, f"Column '{name}'")) for name, values in columns.items()}
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"'{name}' has {length:,}" for name, length in lengths.items())
        raise LinealError(f"The columns differ in length: {found}. Give each the same number of values.")
    return pd.DataFrame(dict(data), index=None if columns else pd.RangeIndex(1))


def _from_arrow(data: Any) -> pd.DataFrame:
    import pyarrow as pa

    table = data if isinstance(data, pa.Table) else pa.table(data)
    return arrow_to_pandas(table)


def _from_polars(data: Any) -> pd.DataFrame:
    # A Categorical has no order of its own, so it counts as text.
    as_text = {name: str for name, dtype in data.schema.items() if type(dtype).__name__ == "Categorical"}
    frame = _from_arrow(data.cast(as_text).to_arrow())
    # An Enum's levels have an order, but that does not make them an ordinal scale.
    for name in frame.select_dtypes("category"):
        frame[name] = frame[name].cat.as_unordered()
    return frame
