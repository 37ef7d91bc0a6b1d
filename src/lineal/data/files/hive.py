"""This module reads the partition keys of Parquet files from the names of their folders, such as site=a."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd


class PartitionKey(NamedTuple):
    """One file's value of a key, and the categories that the key has over all the files."""

    value: str | int | None
    dtype: pd.CategoricalDtype

    def column(self, n_rows: int) -> "pd.Series[pd.CategoricalDtype]":
        """Return the key as a column of the file, with the same value in every row."""
        code = self.dtype.categories.get_indexer(pd.Index([self.value]))[0]
        return pd.Series(pd.Categorical.from_codes(np.full(n_rows, code), dtype=self.dtype))


PartitionKeys = Mapping[str, PartitionKey]


def partition_keys(paths: Sequence[Path], root: Path | None) -> dict[Path, PartitionKeys]:
    """Return each file's keys as PyArrow reads them. The result is empty if no folder below `root` names a key."""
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
    keys: dict[Path, PartitionKeys] = {}
    for path, fragment in zip(paths, files.get_fragments(), strict=True):
        values = dataset.get_partition_keys(fragment.partition_expression)
        keys[path] = {name: PartitionKey(values.get(name), dtype) for name, dtype in dtypes.items()}
    return keys
