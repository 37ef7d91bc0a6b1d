"""What a source of parts can do, and which data is one."""

import glob
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

from lineal.errors import LinealError

if TYPE_CHECKING:
    from lineal.data.frame import Frame

Outcome = TypeVar("Outcome")
Columns = Collection[str] | None

STREAMED_BYTES = 2**30
HEAD_ROWS = 20_000
_STREAMED_SUFFIXES = {".csv", ".tsv", ".tab", ".txt", ".dat", ".parquet", ".pq"}


class Source(ABC):
    """Work is sent to the parts, perhaps on other machines, so it must hold only what it needs."""

    @abstractmethod
    def head(self, columns: Columns) -> pd.DataFrame:
        """Some rows from the first part that has any."""

    @abstractmethod
    def each(self, work: "Callable[[Frame], Outcome]", columns: Columns) -> Iterator[Outcome]:
        """One pass: the work's outcome on each part that has rows, in order."""

    @abstractmethod
    def lazily(self, work: "Callable[[Frame], pd.DataFrame]", columns: Columns) -> Any:
        """A table made part by part, when it is asked for."""


def needs_memory(what: str = "This") -> LinealError:
    return LinealError(
        f"{what} needs the data in memory, and this data is streamed. Load the columns that it needs with "
        "li.read(path, columns=[...]) or a Dask frame's compute(), or work on a sample."
    )


def as_source(data: Any) -> Source | None:
    """A glob, a folder of Parquet files, a list of paths, a text or Parquet file over 1 GB, or a Dask frame."""
    if isinstance(data, pd.DataFrame):
        return None
    if isinstance(data, Source):
        return data
    if type(data).__module__.startswith("dask") and hasattr(data, "columns"):
        from lineal.data.streams.partitions import Partitions

        return Partitions(data)
    if not (paths := _streamed_paths(data)):
        return None
    from lineal.data.streams.files import Files

    return Files(paths)


def _streamed_paths(data: Any) -> list[Path]:
    if isinstance(data, list) and data and all(isinstance(each, os.PathLike) for each in data):
        return list(map(Path, data))
    if not isinstance(data, str | os.PathLike):
        return []
    path = Path(data).expanduser()
    if os.path.isfile(path):  # noqa: PTH113  (Path's own raises on a name that is too long.)
        large = path.stat().st_size > int(os.environ.get("LINEAL_STREAM_BYTES") or STREAMED_BYTES)
        return [path] * (large and not _STREAMED_SUFFIXES.isdisjoint(map(str.lower, path.suffixes)))
    if any(mark in str(path) for mark in "*?["):
        found = sorted(each for name in glob.glob(str(path), recursive=True) if (each := Path(name)).is_file())  # noqa: PTH207
        if not found:
            raise LinealError(f"No file matches '{data}'. Check the pattern and the folder.")
        return found
    return sorted(path.rglob("*.parquet")) if os.path.isdir(path) else []  # noqa: PTH112
