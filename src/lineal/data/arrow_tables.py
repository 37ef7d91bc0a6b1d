"""This module converts Arrow tables to pandas. PyArrow is imported only when there is such a table."""

from typing import TYPE_CHECKING

import pandas as pd

from lineal.data.convert import EXACT_INTEGERS

if TYPE_CHECKING:
    import pyarrow as pa


def arrow_to_pandas(table: "pa.Table") -> pd.DataFrame:
    """Convert an Arrow table. Whole numbers with gaps become floats, unless a float could not tell them apart."""
    import pyarrow as pa

    table = _with_signed_dictionaries(table)
    frame: pd.DataFrame = table.to_pandas(split_blocks=True, date_as_object=False, use_threads=False)
    for field, column in zip(table.schema, table.columns, strict=True):
        has_integers_with_gaps = column.null_count and field.type in (pa.int64(), pa.uint64())
        if has_integers_with_gaps and field.name in frame.columns and _exceeds_floats(column):
            frame[field.name] = pd.array(column.to_pylist(), "Int64" if field.type == pa.int64() else "UInt64")
    return frame


def _with_signed_dictionaries(table: "pa.Table") -> "pa.Table":
    """Give categories signed codes. Polars gives them unsigned ones, which PyArrow 18 cannot convert."""
    import pyarrow as pa

    for j, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type) and pa.types.is_unsigned_integer(field.type.index_type):
            signed = pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered)
            table = table.set_column(j, field.name, table.column(j).cast(signed))
    return table


def _exceeds_floats(integers: "pa.ChunkedArray") -> bool:
    """Tell whether any of the integers is too large for a float to hold exactly."""
    import pyarrow.compute as pc

    limits = pc.min_max(integers).as_py().values()
    return any(limit is not None and abs(limit) >= EXACT_INTEGERS for limit in limits)
