"""A few rows that show every level. Whatever is learnt of levels from them holds for the whole data."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from lineal.errors import LinealError
from lineal.numerics.arrays import Array

MOST_LEVELS = 20_000


def first_rows(codes: Iterable[Array], name: str = "A factor") -> Array:
    """The first row with each value of each array."""
    rows = [np.flatnonzero(~pd.Series(values).duplicated().to_numpy()) for values in codes]
    if any(len(each) > MOST_LEVELS for each in rows):
        raise LinealError(f"{name} has over {MOST_LEVELS:,} levels, like an identifier. Take it out of the model.")
    return np.unique(np.concatenate([np.zeros(0, int), *rows]))


def stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Categories keep their order if one part has them all, and are otherwise sorted as text or numbers are."""
    whole = pd.concat(tables, ignore_index=True)
    for name in whole.columns:
        dtypes = [table[name].dtype for table in tables]
        if whole[name].dtype == "category" or not (kinds := [d for d in dtypes if isinstance(d, pd.CategoricalDtype)]):
            continue
        widest, met = max(kinds, key=lambda kind: len(kind.categories)), whole[name].dropna()
        if met.isin(widest.categories).all():
            whole[name] = whole[name].astype(object).astype(widest)
        elif widest.ordered:
            raise LinealError(f"The parts disagree on the ordered categories of '{name}'. Give them all the same.")
        elif widest.categories.dtype.kind in "fiu":
            whole[name] = whole[name].astype("category")
    whole.attrs = tables[0].attrs
    return whole
