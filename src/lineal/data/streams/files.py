"""Files as a source of parts, in constant memory."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as parquet

from lineal.data.files.formats import SUFFIXES
from lineal.data.files.writing import replacing
from lineal.data.frame import Frame
from lineal.data.streams.source import HEAD_ROWS, Columns, Outcome, Source
from lineal.data.streams.text_parts import text_parts
from lineal.errors import LinealError, listing
from lineal.numerics.parallel import in_parallel, spans
from lineal.numerics.progress import tracked

PART_CELLS = 3_000_000
_JOB_ROWS = 1_000_000


def _stamp(path: Path) -> tuple[int, int]:
    try:
        status = path.stat()
    except OSError:
        raise LinealError(
            f"Cannot read '{path}': it is gone, or cannot be opened. Put it back, and start again."
        ) from None
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class _Job:
    """A file, or some row groups of a Parquet file."""

    path: Path
    stamp: tuple[int, int]
    groups: range | None = None

    def tables(self, columns: Columns) -> Iterator[pd.DataFrame]:
        if self.groups is None:
            yield from text_parts(self.path, columns)
            return
        try:
            with parquet.ParquetFile(self.path, buffer_size=1 << 20, pre_buffer=False) as file:
                names = [name for name in file.schema_arrow.names if columns is None or name in columns]
                size = max(PART_CELLS // max(len(names), 10), 1)
                for batch in file.iter_batches(
                    size, list(self.groups), names or file.schema_arrow.names[:1], use_threads=False
                ):
                    yield batch.to_pandas(split_blocks=True, date_as_object=False, use_threads=False).reset_index(
                        drop=True
                    )
        except (pa.ArrowException, OSError) as error:
            raise _damaged(self.path, error) from None

    def outcomes(
        self, work: Callable[[Frame], Outcome], columns: Columns, expected: frozenset[str]
    ) -> Iterator[Outcome]:
        self.require_unchanged()
        for table in filter(len, self.tables(columns)):
            found = frozenset(map(str, table.columns))
            if odd := expected - found if columns is not None else expected ^ found:
                raise LinealError(
                    f"'{self.path}' has another schema than the first file: see {listing(sorted(odd))}. Mend it."
                )
            try:
                yield work(Frame(table))
            except LinealError as error:
                raise LinealError(f"In '{self.path}': {error}") from None
        self.require_unchanged()

    def require_unchanged(self) -> None:
        if _stamp(self.path) != self.stamp:
            raise LinealError(f"'{self.path}' has changed since it was first read. Fit again once it is final.")


def _damaged(path: Path, error: Exception) -> LinealError:
    return LinealError(f"Cannot read '{path}': it is damaged or cut short ({error}). Replace it, or leave it out.")


def _jobs(path: Path) -> list[_Job]:
    stamp = _stamp(path)
    if path.suffix.lower() not in SUFFIXES["parquet"]:
        return [_Job(path, stamp)]
    try:
        about = parquet.read_metadata(path)
    except (pa.ArrowException, OSError) as error:
        raise _damaged(path, error) from None
    per_job = max(_JOB_ROWS * about.num_row_groups // max(about.num_rows, 1), 1)
    return [_Job(path, stamp, range(span.start, span.stop)) for span in spans(about.num_row_groups, per_job)]


def _with_known_types(first: pd.DataFrame, later: Iterator[pd.DataFrame]) -> pd.DataFrame:
    """The first rows. A column that is empty in the first part takes its type from the first in which it is not."""
    head, blank = first.head(HEAD_ROWS).copy(), set(first.columns[first.isna().all()])
    while blank and (table := next(later, None)) is not None:
        filled = [name for name in blank if name in table and table[name].notna().any()]
        blank.difference_update(filled)
        head = head.astype({name: table[name].dtype for name in filled if table[name].dtype.kind not in "fiub"})
    return head


def _run(work: Callable[[Frame], Outcome], columns: Columns, expected: frozenset[str], job: _Job) -> list[Outcome]:
    return list(job.outcomes(work, columns, expected))


class Files(Source):
    """With `on_cluster`, the workers of the current Dask client read the files, which must lie where they can."""

    def __init__(self, paths: Sequence[Path], *, on_cluster: bool = False) -> None:
        self.paths, self.on_cluster = [path.absolute() for path in paths], on_cluster
        self.jobs = [job for path in self.paths for job in _jobs(path)]
        self._heads: dict[frozenset[str] | None, pd.DataFrame] = {}

    def head(self, columns: Columns) -> pd.DataFrame:
        key = None if columns is None else frozenset(columns)
        if key not in self._heads:
            tables = (table for job in self.jobs for table in job.tables(columns) if len(table))
            first = next(tables, None)
            if first is None:
                raise LinealError(f"The files have no rows: {listing(self.paths, 3)}. Check the pattern.")
            self._heads[key] = _with_known_types(first, tables)
        return self._heads[key]

    def _expected(self, columns: Columns) -> frozenset[str]:
        return frozenset(name for name in map(str, self.head(columns).columns) if columns is None or name in columns)

    def each(self, work: Callable[[Frame], Outcome], columns: Columns) -> Iterator[Outcome]:
        expected = self._expected(columns)
        if self.on_cluster:
            from lineal.data.streams.partitions import computed

            lists: Any = computed(partial(_run, work, columns, expected), self.jobs)
        elif len(self.jobs) == 1:  # One huge text file, whose reader has threads of its own.
            return tracked(self.jobs[0].outcomes(work, columns, expected), None, "Parts")
        else:
            lists = tracked(in_parallel(partial(_run, work, columns, expected), self.jobs), len(self.jobs), "Parts")
        return (outcome for outcomes in lists for outcome in outcomes)

    def lazily(self, work: Callable[[Frame], pd.DataFrame], columns: Columns) -> "Parts":
        expected = self._expected(columns)
        return Parts(lambda: (table for job in self.jobs for table in job.outcomes(work, columns, expected)))


@dataclass(frozen=True, repr=False)
class Parts:
    """A table that is computed part by part each time it is iterated over or written."""

    make: Callable[[], Iterator[pd.DataFrame]]

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return tracked(self.make(), None, "Parts")

    def __repr__(self) -> str:
        return "A table in parts: iterate over it, or write it with to_parquet(path) or to_csv(path)."

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        with replacing(Path(path)) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            for i, table in enumerate(self):
                table.to_csv(file, index=False, header=not i)

    def to_parquet(self, path: str | os.PathLike[str]) -> None:
        tables = (pa.Table.from_pandas(table, preserve_index=False).replace_schema_metadata() for table in self)
        first = next(tables)
        # Parts may differ in their categories.
        schema = pa.schema(
            (f.name, f.type.value_type if pa.types.is_dictionary(f.type) else f.type) for f in first.schema
        )
        with replacing(Path(path)) as draft, parquet.ParquetWriter(draft, schema) as writer:
            writer.write_table(first.cast(schema))
            for table in tables:
                try:
                    writer.write_table(table.cast(schema))
                except pa.ArrowException as error:
                    raise LinealError(f"A column's type changes between parts ({error}). Use to_csv instead.") from None
