"""A first look at a table as it was read, for the command line."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from lineal.display.blocks import Block, Paragraph, Table
from lineal.display.columns import Words
from lineal.errors import counted

# The keys are NumPy's letters for the kinds of dtype.
_TYPE_NAMES = {"b": "true/false", "i": "number", "u": "number", "f": "number", "M": "date", "m": "duration"}


def preview(table: pd.DataFrame, rows: int, spelt: Callable[[str], str]) -> list[Block]:
    """Show how a table was read, and its first `rows` under each column's type and number of missing values.

    `spelt` rewrites a message so that the options in it are spelt as the command line takes them.
    """
    return [Paragraph("\n".join(_reading_summary(table, spelt))), _first_rows(table, rows)]


def _reading_summary(table: pd.DataFrame, spelt: Callable[[str], str]) -> list[str]:
    """Return lines on the table's size, on what the reader assumed and on what it doubts."""
    lines = [f"{counted(len(table), 'row')} and {counted(table.shape[1], 'column')}."]

    assumptions = []
    for option, value in table.attrs.get("assumed", {}).items():
        if option not in ("title", "notes"):
            assumptions.append(f"{option}={value!r}")
    if assumptions:
        lines.append(f"Assumed: {', '.join(assumptions)}")

    lines.extend(table.attrs.get("notes", ()))
    lines.extend(table.attrs.get("remarks", {}).values())
    for doubt in table.attrs.get("doubts", {}).values():
        lines.append(f"Doubt: {spelt(doubt['message'])}")
    return lines


def _first_rows(table: pd.DataFrame, rows: int) -> Table:
    columns = [Words("", ["type", "missing", *map(str, table.index[:rows])])]
    for name, column in table.items():
        first_values = column.head(rows)
        entries = first_values.astype("str").where(first_values.notna(), "NA")
        columns.append(Words(str(name), [_type_name(column), str(column.isna().sum()), *entries], "point"))
    return Table(columns)


def _type_name(column: "pd.Series[Any]") -> str:
    if column.dtype == "category":
        return "category"
    return _TYPE_NAMES.get(column.dtype.kind, "text")
