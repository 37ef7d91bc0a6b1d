"""This module picks a few rows that show every level. What they teach about levels holds for the whole data."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from lineal.data.concatenation import concatenated
from lineal.errors import LinealError
from lineal.numerics.arrays import Array

MOST_LEVELS = 20_000


def first_rows(codes: Iterable[Array], name: str = "A factor") -> Array:
    """Return the positions of the rows in which each value of each array first occurs."""
    rows = [np.flatnonzero(~pd.Series(values).duplicated().to_numpy()) for values in codes]
    if any(len(each) > MOST_LEVELS for each in rows):
        raise LinealError(f"{name} has over {MOST_LEVELS:,} levels, like an identifier. Take it out of the model.")
    if not rows:
        return np.zeros(0, int)
    return np.unique(np.concatenate(rows))


def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Put tables of the same columns one below another, with a fresh index."""
    columns = {}
    for name in tables[0].columns:
        parts = [table[name].array for table in tables]
        columns[name] = concatenated(str(name), parts)
    n_rows = sum(map(len, tables))
    return pd.DataFrame(columns, index=pd.RangeIndex(n_rows), copy=False)
