"""This module reads Parquet and Feather files."""

import json
from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as parquet

from lineal.data.arrow_tables import arrow_to_pandas
from lineal.data.doubts import Doubt
from lineal.data.files.compression import is_packed, whole_content
from lineal.data.files.hive import PartitionKeys
from lineal.data.files.names import distinct_names
from lineal.data.files.options import Options
from lineal.data.files.table import Part, RawColumn, Table
from lineal.errors import LinealError, listing

PART_CELLS = 3_000_000
_FEWEST_COUNTED_COLUMNS = 10  # A part of fewer columns has no more rows than one of this many.
_TABLE_ROWS = 1_000_000
_READ_BUFFER_BYTES = 2**20
_ARROW_STREAM_SIGNATURE = b"\xff\xff\xff\xff"
_FEATHER_1_SIGNATURE = b"FEA1"
_UNNAMED_INDEX = "__index_level_"
_SAVED = " This doubt was saved with the table, so the options are for the file that it was first read from."


class _SavedRange(NamedTuple):
    """A RangeIndex, which pandas saves without its values."""

    start: int
    step: int


class ArrowTable(Table):
    """A file with an Arrow schema. An index that pandas saved is a column if it has a name, and else the row names.

    Attributes:
        first_row: The position of the table's first row in its file.
        positions: The position in the schema of each column that is stored in the file.
        index_position: The position in the schema of the row names, if there are any.
        ranges: The columns that are made from a RangeIndex.
        partitions: The columns that are made from the names of the file's folders.
    """

    def __init__(
        self, path: Path, options: Options, schema: pa.Schema, partitions: PartitionKeys, first_row: int
    ) -> None:
        super().__init__(path, options)
        self.first_row = first_row
        self.pandas_metadata = schema.pandas_metadata or {}
        self.index_position = _row_names_position(schema)
        self.has_row_names = self.index_position is not None

        positions = [j for j in range(len(schema)) if j != self.index_position]
        headings = schema.names
        stored, self.notes = distinct_names([headings[j] for j in positions])
        self.positions = dict(zip(stored, positions, strict=True))
        self.ranges = {name: each for name, each in _named_ranges(self.pandas_metadata).items() if name not in stored}
        self.partitions = {name: key for name, key in partitions.items() if name not in headings}
        self.names = [*stored, *self.ranges, *self.partitions]
        self.stored_types = self._declared_types(schema)
        self._restore_attrs(schema)

    def _declared_types(self, schema: pa.Schema) -> dict[str, str]:
        """Return a name for the type of each column that is not text."""
        declared = dict.fromkeys([*self.ranges, *self.partitions], "made")
        arrow_types = schema.types
        for name, position in self.positions.items():
            arrow_type = arrow_types[position]
            if pa.types.is_dictionary(arrow_type):
                declared[name] = "category"
            elif "string" not in str(arrow_type) or pa.types.is_nested(arrow_type):
                declared[name] = str(arrow_type)
        return declared

    def _restore_attrs(self, schema: pa.Schema) -> None:
        """Take up the labels, codes and doubts that pandas saved from a DataFrame's `attrs`."""
        metadata = schema.metadata or {}
        attrs = json.loads(metadata.get(b"PANDAS_ATTRS", b"{}"))
        self.labels = _mapping(attrs.get("labels"))
        self.codes = _mapping(attrs.get("codes"))
        self.saved_value_labels = _mapping(attrs.get("value_labels"))
        self._restore_doubts(_mapping(attrs.get("doubts")), schema)
        for name, codes in self.codes.items():
            if self.stored_types.get(name) == "category" and self.options.uses_labels(name) is False:
                self._set_value_labels(name, {code: label for label, code in _mapping(codes).items()})

    def _restore_doubts(self, saved: Mapping[str, Any], schema: pa.Schema) -> None:
        """Keep the saved doubts, but for those that can be raised afresh, which this file's options can then settle."""
        for name, doubt in saved.items():
            if name not in self.positions or not isinstance(doubt, dict) or "message" not in doubt:
                continue
            arrow_type = schema.types[self.positions[name]]
            is_numeric = pa.types.is_floating(arrow_type) or pa.types.is_integer(arrow_type)
            if "labels" in doubt and is_numeric:
                self._set_value_labels(name, dict(zip(doubt["cells"], doubt["labels"], strict=True)))
            elif doubt.get("about") != "case":
                message = doubt["message"].removesuffix(_SAVED) + _SAVED
                self.doubts[name] = cast(Doubt, doubt | {"message": message})

    def _set_value_labels(self, name: str, labels: Mapping[Any, str]) -> None:
        self.value_labels[name] = labels
        del self.stored_types[name]

    def _with_code_options(self, name: str, column: "pd.Series[Any]") -> "pd.Series[Any]":
        """Apply the options that speak of a labelled column's codes, which are saved apart from its categories."""
        codes = _mapping(self.codes.get(name))
        if not codes or not isinstance(column.dtype, pd.CategoricalDtype):
            return column
        if self.options.uses_labels(name) is False:
            if uncoded := [level for level in column.dropna().unique() if level not in codes]:
                raise LinealError(
                    f"Column '{name}' has {listing(uncoded, 4)}, for which no code was saved. Leave out labels=."
                )
            return column.astype(object).map(codes).astype(float)
        missing = self.options.missing_codes(name)
        dropped = [level for level in column.cat.categories if codes.get(level) in missing]
        return column.cat.remove_categories(dropped) if dropped else column

    @abstractmethod
    def batches(self, positions: list[int]) -> Iterator[pa.Table]:
        """Yield Arrow tables of the columns at these positions in the schema."""

    def parts(self, piece: None, names: Sequence[str], plain: Collection[str]) -> Iterator[Part]:
        stored = [name for name in names if name in self.positions]
        positions = [self.positions[name] for name in stored]
        if self.index_position is not None:
            positions.append(self.index_position)
        metadata = self._dtype_metadata()
        first_row = self.first_row
        for batch in self.batches(positions):
            n_rows = batch.num_rows
            frame = arrow_to_pandas(batch.replace_schema_metadata(metadata))
            series = [column for _, column in frame.items()]
            row_names = pd.Index(series.pop()).rename(None) if self.has_row_names else None
            columns: dict[str, RawColumn] = {}
            for name, column in zip(stored, series, strict=False):
                columns[name] = self._with_code_options(name, column)
            for name in names:
                if name in self.ranges:
                    start, step = self.ranges[name]
                    columns[name] = pd.Series(start + step * np.arange(first_row, first_row + n_rows))
                elif name in self.partitions:
                    columns[name] = self.partitions[name].column(n_rows)
            yield Part(columns, n_rows, row_names)
            first_row += n_rows

    def _dtype_metadata(self) -> dict[str, str] | None:
        """Return pandas' metadata without its indexes and attrs. The rest restores dtypes such as Int64 and period."""
        if not self.pandas_metadata:
            return None
        dtypes_only: dict[str, Any] = self.pandas_metadata | {
            "index_columns": [],
            "column_indexes": [],
            "attributes": {},
        }
        return {"pandas": json.dumps(dtypes_only)}


def _row_names_position(schema: pa.Schema) -> int | None:
    """Return the position of an index that has one level and no name, if pandas saved one."""
    unnamed = [name for name in schema.names if name.startswith(_UNNAMED_INDEX)]
    if unnamed != [f"{_UNNAMED_INDEX}0__"]:
        return None
    return int(schema.names.index(unnamed[0]))


def _named_ranges(pandas_metadata: Mapping[str, Any]) -> dict[str, _SavedRange]:
    """Return each RangeIndex that has a name. The metadata lists any other index by its column's name alone."""
    ranges = {}
    for index in pandas_metadata.get("index_columns", []):
        if isinstance(index, dict) and index["name"]:
            ranges[index["name"]] = _SavedRange(index["start"], index["step"])
    return ranges


def _mapping(value: object) -> dict[str, Any]:
    """Return the value if it is a dict, and otherwise an empty one, since other programs keep anything in attrs."""
    return value if isinstance(value, dict) else {}


class FeatherTable(ArrowTable):
    """A Feather or Arrow IPC file, which is read whole."""

    def __init__(self, path: Path, options: Options) -> None:
        self._content: pa.Table = _read_feather(path)
        super().__init__(path, options, self._content.schema, partitions={}, first_row=0)
        self.n_rows = self._content.num_rows

    def release(self) -> None:
        self._content = None

    def batches(self, positions: list[int]) -> Iterator[pa.Table]:
        content = _read_feather(self.path) if self._content is None else self._content
        yield content.select(positions)


def _read_feather(path: Path) -> pa.Table:
    """Read a file from a copy of its bytes. Uncompressed columns would otherwise stay mapped to it as it changed."""
    from pyarrow import feather

    content = pa.py_buffer(whole_content(path).getbuffer())
    signature = content[:4].to_pybytes()
    if signature == _ARROW_STREAM_SIGNATURE:
        return pa.ipc.open_stream(content).read_all()
    if signature == _FEATHER_1_SIGNATURE:
        return feather.read_table(pa.BufferReader(content))
    return pa.ipc.open_file(content).read_all()


class ParquetTable(ArrowTable):
    """Some consecutive row groups of a Parquet file."""

    def __init__(
        self, path: Path, options: Options, file: parquet.ParquetFile, groups: range, partitions: PartitionKeys
    ) -> None:
        sizes = [file.metadata.row_group(group).num_rows for group in range(groups.stop)]
        super().__init__(path, options, file.schema_arrow, partitions, first_row=sum(sizes[: groups.start]))
        self.groups = groups
        self.n_rows = sum(sizes[groups.start :])

    def batches(self, positions: list[int]) -> Iterator[pa.Table]:
        with _opened_parquet(self.path) as file:
            schema = file.schema_arrow
            if not self.n_rows:
                yield schema.empty_table().select(positions)
                return
            headings = schema.names
            names = [headings[j] for j in positions]
            batch_rows = max(PART_CELLS // max(len(names), _FEWEST_COUNTED_COLUMNS), 1)
            # PyArrow reads columns by name. Where names repeat, all are read and then picked by position.
            has_repeated_names = len(set(headings)) < len(headings)
            to_read = None if has_repeated_names else names
            to_keep = positions if has_repeated_names else names
            for batch in file.iter_batches(batch_rows, list(self.groups), to_read, use_threads=False):
                yield pa.Table.from_batches([batch]).select(to_keep)


def _opened_parquet(path: Path) -> parquet.ParquetFile:
    source = whole_content(path) if is_packed(path) else path
    return parquet.ParquetFile(source, buffer_size=_READ_BUFFER_BYTES, pre_buffer=False)


def parquet_tables(path: Path, options: Options, partitions: PartitionKeys) -> list[Table]:
    """Divide a file by its row groups, so that threads or workers can share a large one."""
    with _opened_parquet(path) as file:
        n_groups = file.metadata.num_row_groups
        n_rows = max(file.metadata.num_rows, 1)
        groups_per_table = max(_TABLE_ROWS * n_groups // n_rows, 1)
        tables: list[Table] = []
        for start in range(0, max(n_groups, 1), groups_per_table):  # A file with no row groups still makes a table.
            groups = range(start, min(start + groups_per_table, n_groups))
            tables.append(ParquetTable(path, options, file, groups, partitions))
        return tables
