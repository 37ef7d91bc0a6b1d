"""Whatever the user passes as `data`, as a frame in memory or as a source of parts."""

import os
from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from lineal.data.convert import arrow_to_pandas
from lineal.data.files.paths import FileSet, find_files, is_location
from lineal.data.frame import Frame, as_series
from lineal.data.matrices import spread_matrices
from lineal.data.streams.source import Source, needs_memory
from lineal.errors import LinealError

Data: TypeAlias = Any  # A pandas, Polars, Arrow or Dask table, a dict of columns, a path, a pattern or a stream.

STREAMED_BYTES = 2**30


def is_streamed(files: FileSet) -> bool:
    """A pattern, a folder and a list of paths are streamed, and so is one text or Parquet file of over 1 GB."""
    if not files.is_single:
        return True
    path = files.paths[0]
    if path.stat().st_size <= int(os.environ.get("LINEAL_STREAM_BYTES") or STREAMED_BYTES):
        return False
    from lineal.data.files.formats import SUFFIXES

    return not {*SUFFIXES["text"], *SUFFIXES["parquet"]}.isdisjoint(map(str.lower, path.suffixes))


def _reader(files: FileSet) -> Any:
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
    if is_location(data) and is_streamed(files := find_files(data)):
        from lineal.data.streams.files import Files

        return Files(_reader(files))
    return None


def as_frame(data: Data, needed: Collection[str] | None = None) -> Frame:
    """Take any `data` that belongs in memory. Of a file, the `needed` columns are read now and others later."""
    if isinstance(data, pd.DataFrame):
        return Frame(data)
    if isinstance(data, Frame):
        data.fetch(None if needed is None else list(needed))
        return data
    if as_source(data) is not None:
        raise needs_memory()
    if is_location(data):
        from lineal.data.file_frame import FileFrame

        return as_frame(FileFrame(_reader(find_files(data))), needed)
    if isinstance(data, pd.Series):
        return Frame(data.to_frame("x" if data.name is None else data.name), data.attrs)
    if isinstance(data, Mapping):
        columns, matrices = spread_matrices(data)
        return Frame(_from_mapping(columns), {"matrices": matrices}, shared=False)
    if hasattr(data, "__arrow_c_stream__"):
        return Frame(_from_arrow(data), shared=False)
    raise LinealError(
        f"data is a {type(data).__name__}. Give a pandas, Polars or Arrow table, a dict of columns or a file's path."
    )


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
    frame = arrow_to_pandas(data if isinstance(data, pa.Table) else pa.table(data))
    if from_polars:
        for name in frame.select_dtypes("category"):
            frame[name] = frame[name].cat.as_unordered()
    return frame
