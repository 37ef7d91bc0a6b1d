"""This module writes a table as CSV in which no spreadsheet will take text for a formula."""

import re
import sys

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"-?[\d.]+(e[-+]?\d+)?\**")


def _escaped(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def to_csv(table: pd.DataFrame, *, header: bool = True) -> str:
    """Return a table as CSV text. A p-value too small for a float is written as the smallest there is, never as 0."""
    has_default_index = table.index.equals(pd.RangeIndex(len(table)))
    table = table.copy() if has_default_index else table.reset_index(allow_duplicates=True)
    for j, (name, column) in enumerate(table.items()):
        if column.dtype.kind not in "fiub":
            table.isetitem(j, column.astype(object).map(_escaped).to_numpy())
        elif name == "p_value":
            table.isetitem(j, column.clip(lower=sys.float_info.min).to_numpy())
    return table.rename(columns=_escaped).to_csv(index=False, header=header, lineterminator="\n")
