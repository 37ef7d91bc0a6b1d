"""Indicator columns for categories."""

import numpy as np
import pandas as pd

from lineal.analysis.describe.selection import Names, chosen
from lineal.data.columns import Factor, as_factor
from lineal.data.inputs import Data
from lineal.errors import LinealError, suggestion
from lineal.formula.design import MOST_COLUMNS


def dummy_code(data: Data, columns: Names = None, *, reference: str | None = None) -> pd.DataFrame:
    """A 0/1 column for each level but the `reference`, if one is named. A missing value is missing in all of them.

    One variable's columns are named by its levels, several variables' as variable_level.

    >>> li.dummy_code(li.dataset("mpg")["drv"], reference="f").sum().to_dict()
    {'4': 103, 'r': 25}
    """
    frame, names = chosen(data, columns)
    if columns is None and len(names) > 1:
        names = [name for name in names if isinstance(frame.column(name), Factor)]
    if not names or (reference is not None and len(names) > 1):
        raise LinealError("Name the column to code; reference= goes with one column at a time.")
    indicators = {}
    for name in names:
        factor = as_factor(frame.column(name))
        if len(factor.levels) > MOST_COLUMNS:
            raise LinealError(
                f"'{name}' has {len(factor.levels):,} levels (the limit is {MOST_COLUMNS:,}). Merge some."
            )
        if reference is not None and str(reference) not in factor.levels:
            raise LinealError(f"'{name}' has no level '{reference}'. {suggestion(str(reference), factor.levels)}")
        absent = factor.codes < 0
        for code, level in enumerate(factor.levels):
            if reference is None or level != str(reference):
                values = (factor.codes == code).astype(int)
                indicators[level if len(names) == 1 else f"{name}_{level}"] = (
                    np.where(absent, np.nan, values) if absent.any() else values
                )
    return pd.DataFrame(indicators, frame.index, copy=False)
