"""A first look at a table as it was read."""

import pandas as pd

from lineal.display.blocks import Block, Paragraph, Table
from lineal.errors import counted

_KINDS = {"b": "true/false", "i": "number", "u": "number", "f": "number", "M": "date", "m": "duration"}


def preview(table: pd.DataFrame, rows: int) -> list[Block]:
    assumed = ", ".join(f"{key}={value!r}" for key, value in table.attrs.get("assumed", {}).items())
    size = f"{counted(len(table), 'row')} and {counted(table.shape[1], 'column')}."
    header, columns = [""], [["type", "missing", *map(str, table.index[:rows])]]
    for name, column in table.items():
        kind = "category" if column.dtype == "category" else _KINDS.get(column.dtype.kind, "text")
        cells = column.head(rows).astype("str").fillna("NA")
        header.append(str(name))
        columns.append([kind, str(column.isna().sum()), *cells])
    return [Paragraph(f"{size}\nAssumed: {assumed}" if assumed else size), Table(header, columns, frozenset([0]))]
