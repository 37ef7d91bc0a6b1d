"""This module holds a table that is too large for memory, and writes it to a file part by part."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa

from lineal.data.files.writing import replacing
from lineal.data.spreadsheet import to_csv
from lineal.errors import LinealError
from lineal.numerics.runtime.progress import with_progress


@dataclass(frozen=True, repr=False)
class Parts:
    """A table that is computed part by part each time it is iterated over or written.

    Each part has the index that its rows have in `li.read` of the same files, and a written file has it as `row`.
    """

    make: Callable[[], Iterator[pd.DataFrame]]

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return with_progress(self.make(), None, "Parts")

    def __repr__(self) -> str:
        return "A table in parts: iterate over it, or write it with to_parquet(path) or to_csv(path)."

    def _with_row_column(self) -> Iterator[pd.DataFrame]:
        """Yield each part with its index as a last column, named `row` or, if that is taken, `row_`."""
        for table in self:
            name = "row"
            while name in table.columns:
                name += "_"
            yield table.assign(**{name: table.index}).reset_index(drop=True)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        with replacing(Path(path)) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            for number, table in enumerate(self._with_row_column()):
                file.write(to_csv(table, header=number == 0))

    def to_parquet(self, path: str | os.PathLike[str]) -> None:
        from pyarrow import parquet

        tables = (pa.Table.from_pandas(table, preserve_index=False) for table in self._with_row_column())
        first = next(tables)
        schema = pa.schema([(field.name, _common_type(field.type)) for field in first.schema])
        with replacing(Path(path)) as draft, parquet.ParquetWriter(draft, schema) as writer:
            writer.write_table(first.cast(schema))
            for table in tables:
                try:
                    writer.write_table(table.cast(schema))
                except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                    raise LinealError(f"A column's type changes between parts ({error}). Use to_csv instead.") from None


def _common_type(first_type: pa.DataType) -> pa.DataType:
    """Return a type that suits a column in every part, given its type in the first.

    Parts may differ in their categories, and a column of text may be empty in the first.
    """
    if pa.types.is_dictionary(first_type):
        return first_type.value_type
    if pa.types.is_null(first_type):
        return pa.string()
    return first_type
