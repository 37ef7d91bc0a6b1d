"""Parquet and Feather files."""

import json
from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as parquet

from lineal.data.convert import arrow_to_pandas
from lineal.data.doubts import Doubt
from lineal.data.files.formats import is_packed, whole_content
from lineal.data.files.names import distinct_names
from lineal.data.files.options import Options
from lineal.data.files.table import Part, Table
from lineal.errors import LinealError, listing

PART_CELLS = 3_000_000
_TABLE_ROWS = 1_000_000
_UNNAMED_INDEX = "__index_level_"
_SAVED = " This doubt was saved with the table, so the options are for the file that it was first read from."

Partitions = Mapping[str, tuple[Any, pd.CategoricalDtype]]  # A file's value of each key, and the key's categories.


class ArrowTable(Table):
    """An index that pandas saved under a name is a column. One without a name gives the row names."""

    def __init__(self, path: Path, options: Options, schema: Any, partitions: Partitions, first_row: int) -> None:
        super().__init__(path, options)
        self.first_row = first_row
        self.partitions = {name: each for name, each in partitions.items() if name not in schema.names}
        self.pandas = schema.pandas_metadata or {}
        indexes = self.pandas.get("index_columns", [])
        # pandas saves a RangeIndex as its start and step alone.
        self.ranges = {each["name"]: each for each in indexes if isinstance(each, dict) and each["name"]}
        unnamed = [name for name in schema.names if name.startswith(_UNNAMED_INDEX)]
        self.has_row_names = unnamed == [f"{_UNNAMED_INDEX}0__"]

        positions = [j for j, name in enumerate(schema.names) if not (self.has_row_names and name in unnamed)]
        stored, self.notes = distinct_names([schema.names[j] for j in positions])
        self.positions = dict(zip(stored, positions, strict=True))
        self.index_position = schema.names.index(unnamed[0]) if self.has_row_names else None
        self.ranges = {name: each for name, each in self.ranges.items() if name not in stored}
        self.names = [*stored, *self.ranges, *self.partitions]

        self.stored_types = dict.fromkeys([*self.ranges, *self.partitions], "made")
        for name, position in self.positions.items():
            kind = schema.types[position]
            if pa.types.is_dictionary(kind):
                self.stored_types[name] = "category"
            elif "string" not in str(kind) or pa.types.is_nested(kind):
                self.stored_types[name] = str(kind)
        attrs = json.loads((schema.metadata or {}).get(b"PANDAS_ATTRS", b"{}"))
        self.labels = _mapping(attrs.get("labels"))
        self.codes = _mapping(attrs.get("codes"))
        self._restore_doubts(_mapping(attrs.get("doubts")), schema)
        for name, codes in self.codes.items():
            if self.stored_types.get(name) == "category" and options.uses_labels(name) is False:
                self._set_value_labels(name, {code: label for label, code in _mapping(codes).items()})

    def _restore_doubts(self, saved: Mapping[str, Any], schema: Any) -> None:
        """Keep the saved doubts, but for those that can be raised afresh, which this file's options can then settle."""
        for name, doubt in saved.items():
            if name not in self.positions or not isinstance(doubt, dict) or "message" not in doubt:
                continue
            kind = schema.types[self.positions[name]]
            if "labels" in doubt and (pa.types.is_floating(kind) or pa.types.is_integer(kind)):
                self._set_value_labels(name, dict(zip(doubt["cells"], doubt["labels"], strict=True)))
            elif doubt.get("about") != "case":
                self.doubts[name] = cast(Doubt, doubt | {"message": doubt["message"].removesuffix(_SAVED) + _SAVED})

    def _set_value_labels(self, name: str, labels: Mapping[Any, str]) -> None:
        self.value_labels[name] = labels
        del self.stored_types[name]

    def _by_codes(self, name: str, column: "pd.Series[Any]") -> "pd.Series[Any]":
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
        missing = self.options.missing_numbers(name)
        dropped = [level for level in column.cat.categories if codes.get(level) in missing]
        return column.cat.remove_categories(dropped) if dropped else column

    @abstractmethod
    def batches(self, positions: list[int]) -> Iterator[Any]:
        """Yield Arrow tables of the columns at these positions in the schema."""

    def parts(self, piece: None, names: Sequence[str], plain: Collection[str]) -> Iterator[Part]:
        stored = [name for name in names if name in self.positions]
        positions = [self.positions[name] for name in stored]
        if self.index_position is not None:
            positions.append(self.index_position)
        # The rest of pandas' metadata restores dtypes such as Int64 and period.
        metadata = json.dumps(self.pandas | {"index_columns": [], "column_indexes": [], "attributes": {}})
        first_row = self.first_row
        for batch in self.batches(positions):
            n_rows = batch.num_rows
            frame = arrow_to_pandas(batch.replace_schema_metadata({"pandas": metadata} if self.pandas else None))
            series = [column for _, column in frame.items()]
            columns: dict[str, Any] = {
                name: self._by_codes(name, column) for name, column in zip(stored, series, strict=False)
            }
            for name in names:
                if name in self.ranges:
                    numbers = np.arange(first_row, first_row + n_rows)
                    columns[name] = pd.Series(self.ranges[name]["start"] + self.ranges[name]["step"] * numbers)
                elif name in self.partitions:
                    value, dtype = self.partitions[name]
                    codes = np.full(n_rows, dtype.categories.get_indexer(pd.Index([value]))[0])
                    columns[name] = pd.Series(pd.Categorical.from_codes(codes, dtype=dtype))
            row_names = pd.Index(series[-1]).rename(None) if self.has_row_names else None
            yield Part(columns, n_rows, row_names)
            first_row += n_rows


def _mapping(value: Any) -> dict[str, Any]:
    """Other programs keep what they like in attrs."""
    return value if isinstance(value, dict) else {}


class FeatherTable(ArrowTable):
    def __init__(self, path: Path, options: Options) -> None:
        self._content: Any = _read_feather(path)
        super().__init__(path, options, self._content.schema, {}, 0)
        self.n_rows = self._content.num_rows

    def release(self) -> None:
        self._content = None

    def batches(self, positions: list[int]) -> Iterator[Any]:
        content = _read_feather(self.path) if self._content is None else self._content
        yield content.select(positions)


def _read_feather(path: Path) -> Any:
    """Read from a copy, for uncompressed columns would otherwise stay mapped to a file that may change."""
    from pyarrow import feather

    content = pa.py_buffer(whole_content(path).getbuffer())
    if content[:4].to_pybytes() == b"\xff\xff\xff\xff":
        return pa.ipc.open_stream(content).read_all()
    if content[:4].to_pybytes() == b"FEA1":
        return feather.read_table(pa.BufferReader(content))
    return pa.ipc.open_file(content).read_all()


class ParquetTable(ArrowTable):
    """Some row groups of a file."""

    def __init__(self, path: Path, options: Options, file: Any, groups: range, partitions: Partitions) -> None:
        sizes = [file.metadata.row_group(group).num_rows for group in range(groups.stop)]
        super().__init__(path, options, file.schema_arrow, partitions, sum(sizes[: groups.start]))
        self.groups = groups
        self.n_rows = sum(sizes[groups.start :])

    def batches(self, positions: list[int]) -> Iterator[Any]:
        with _opened_parquet(self.path) as file:
            schema = file.schema_arrow
            names = [schema.names[j] for j in positions]
            has_twins = len(set(schema.names)) < len(schema.names)
            if not self.n_rows:
                yield schema.empty_table().select(positions)
                return
            size = max(PART_CELLS // max(len(names), 10), 1)
            for batch in file.iter_batches(size, list(self.groups), None if has_twins else names, use_threads=False):
                yield pa.Table.from_batches([batch]).select(positions if has_twins else names)


def _opened_parquet(path: Path) -> Any:
    return parquet.ParquetFile(whole_content(path) if is_packed(path) else path, buffer_size=1 << 20, pre_buffer=False)


def parquet_tables(path: Path, options: Options, partitions: Partitions) -> list[Table]:
    """Divide a file by its row groups, so that threads or workers can share a large one."""
    with _opened_parquet(path) as file:
        count = file.metadata.num_row_groups
        step = max(_TABLE_ROWS * count // max(file.metadata.num_rows, 1), 1)
        spans = [range(start, min(start + step, count)) for start in range(0, max(count, 1), step)]
        return [ParquetTable(path, options, file, groups, partitions) for groups in spans]


def partitions_of(paths: Sequence[Path], root: Path | None) -> dict[Path, Partitions]:
    """Return each file's keys, from the names of its folders, such as site=a, as PyArrow reads them."""
    if root is None or not any("=" in str(path.relative_to(root).parent) for path in paths):
        return {}
    from pyarrow import dataset

    files = dataset.dataset(
        [path.absolute().as_posix() for path in paths],
        format="parquet",
        partitioning=dataset.HivePartitioning.discover(infer_dictionary=True),
        partition_base_dir=root.absolute().as_posix(),
    )
    levels = zip(files.partitioning.schema.names, files.partitioning.dictionaries, strict=True)
    dtypes = {name: pd.CategoricalDtype(values.to_pylist()) for name, values in levels}
    keys = (dataset.get_partition_keys(fragment.partition_expression) for fragment in files.get_fragments())
    return {
        path: {name: (values.get(name), dtype) for name, dtype in dtypes.items()}
        for path, values in zip(paths, keys, strict=True)
    }
