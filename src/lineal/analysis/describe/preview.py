"""A first look at a table as it was read."""

from collections.abc import Callable

import pandas as pd

from lineal.display.blocks import Block, Paragraph, Table
from lineal.errors import counted

_KINDS = {"b": "true/false", "i": "number", "u": "number", "f": "number", "M": "date", "m": "duration"}


def preview(table: pd.DataFrame, rows: int, spelt: Callable[[str], str]) -> list[Block]:
    """`spelt` rewrites the options in a message."""
    found = table.attrs.get("assumed", {})
    assumed = ", ".join(f"{key}={value!r}" for key, value in found.items() if key not in ("title", "notes"))
    size = f"{counted(len(table), 'row')} and {counted(table.shape[1], 'column')}."
    header, columns = [""], [["type", "missing", *map(str, table.index[:rows])]]
    for name, column in table.items():
        kind = "category" if column.dtype == "category" else _KINDS.get(column.dtype.kind, "text")
        cells = column.head(rows).astype("str").where(column.head(rows).notna(), "NA")
        header.append(str(name))
        columns.append([kind, str(column.isna().sum()), *cells])
    lines = [size, f"Assumed: {assumed}"] if assumed else [size]
    lines += [*table.attrs.get("notes", ()), *table.attrs.get("remarks", {}).values()]
    doubts = [f"Doubt: {spelt(doubt['message'])}" for doubt in table.attrs.get("doubts", {}).values()]
    return [Paragraph("\n".join(lines + doubts)), Table(header, columns, frozenset([0]))]
