"""A table that is too large to hold, and writing it to a file."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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

    def _with_rows(self) -> Iterator[pd.DataFrame]:
        for table in self:
            name = "row"
            while name in table.columns:
                name += "_"
            yield table.assign(**{name: table.index}).reset_index(drop=True)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        with replacing(Path(path)) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            for number, table in enumerate(self._with_rows()):
                file.write(to_csv(table, header=number == 0))

    def to_parquet(self, path: str | os.PathLike[str]) -> None:
        from pyarrow import parquet

        tables = (pa.Table.from_pandas(table, preserve_index=False) for table in self._with_rows())
        first = next(tables)
        schema = pa.schema([(field.name, _lasting_type(field.type)) for field in first.schema])
        with replacing(Path(path)) as draft, parquet.ParquetWriter(draft, schema) as writer:
            writer.write_table(first.cast(schema))
            for table in tables:
                try:
                    writer.write_table(table.cast(schema))
                except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                    raise LinealError(f"A column's type changes between parts ({error}). Use to_csv instead.") from None


def _lasting_type(kind: Any) -> Any:
    """Parts may differ in their categories, and a column of text may be empty in the first."""
    if pa.types.is_dictionary(kind):
        return kind.value_type
    return pa.string() if pa.types.is_null(kind) else kind
