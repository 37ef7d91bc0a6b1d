"""A table as CSV whose text no spreadsheet will run."""

import re
import sys

import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"-?[\d.]+(e[-+]?\d+)?\**")


def _defused(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def to_csv(table: pd.DataFrame, *, header: bool = True) -> str:
    """A p-value too small for a float is written as the smallest there is, never as 0."""
    plain = table.index.equals(pd.RangeIndex(len(table)))
    table = table.copy() if plain else table.reset_index(allow_duplicates=True)
    for j, (name, column) in enumerate(table.items()):
        if column.dtype.kind not in "fiub":
            table.isetitem(j, column.astype(object).map(_defused).to_numpy())
        elif name == "p_value":
            table.isetitem(j, column.clip(lower=sys.float_info.min).to_numpy())
    return table.rename(columns=_defused).to_csv(index=False, header=header, lineterminator="\n")
