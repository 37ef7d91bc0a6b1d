"""A few rows that show every level. Whatever is learnt of levels from them holds for the whole data."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from lineal.data.convert import joined
from lineal.errors import LinealError
from lineal.numerics.arrays import Array

MOST_LEVELS = 20_000


def first_rows(codes: Iterable[Array], name: str = "A factor") -> Array:
    """Return the positions of the rows in which each value of each array first occurs."""
    rows = [np.flatnonzero(~pd.Series(values).duplicated().to_numpy()) for values in codes]
    if any(len(each) > MOST_LEVELS for each in rows):
        raise LinealError(f"{name} has over {MOST_LEVELS:,} levels, like an identifier. Take it out of the model.")
    return np.unique(np.concatenate([np.zeros(0, int), *rows]))


def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Put tables of the same columns one below another, with a fresh index."""
    columns = {name: joined(str(name), [table[name].array for table in tables]) for name in tables[0].columns}
    return pd.DataFrame(columns, index=pd.RangeIndex(sum(map(len, tables))), copy=False)
