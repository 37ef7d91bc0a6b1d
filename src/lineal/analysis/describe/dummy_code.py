"""Indicator columns for categories."""

import numpy as np
import pandas as pd

from lineal.analysis.describe.selection import select_columns
from lineal.data.columns import Factor, as_factor
from lineal.data.inputs import Data
from lineal.errors import LinealError, suggestion
from lineal.formula.design import MOST_COLUMNS
from lineal.numerics.arrays import Array
from lineal.options import Names


def dummy_code(data: Data, columns: Names = None, *, reference: str | None = None) -> pd.DataFrame:
    """Return a 0/1 column for each level but the `reference`, if one is named. A missing value is missing in all.

    One variable's columns are named by its levels, and several variables' as variable_level.

    >>> li.dummy_code(li.dataset("mpg")["drv"], reference="f").sum().to_dict()
    {'4': 103, 'r': 25}
    """
    frame, names = select_columns(data, columns)
    if columns is None and len(names) > 1:
        names = [name for name in names if isinstance(frame.column(name), Factor)]
    if not names or (reference is not None and len(names) > 1):
        raise LinealError("Name the column to code; reference= goes with one column at a time.")
    if reference is not None:
        reference = str(reference)  # Levels are text, even where the column holds numbers.

    coded = {}
    for name in names:
        indicators = _indicators(name, as_factor(frame.column(name)), reference)
        for level, indicator in indicators.items():
            heading = level if len(names) == 1 else f"{name}_{level}"
            coded[heading] = indicator
    return pd.DataFrame(coded, index=frame.index, copy=False)


def _indicators(name: str, factor: Factor, reference: str | None) -> dict[str, Array]:
    """Return the indicator of each level but the reference. They hold integers unless a value is missing."""
    if len(factor.levels) > MOST_COLUMNS:
        raise LinealError(f"'{name}' has {len(factor.levels):,} levels (the limit is {MOST_COLUMNS:,}). Merge some.")
    if reference is not None and reference not in factor.levels:
        raise LinealError(f"'{name}' has no level '{reference}'. {suggestion(reference, factor.levels)}")

    is_missing = factor.codes < 0
    has_missing = is_missing.any()
    indicators = {}
    for code, level in enumerate(factor.levels):
        if level == reference:
            continue
        indicator = (factor.codes == code).astype(int)
        if has_missing:
            indicator = np.where(is_missing, np.nan, indicator)
        indicators[level] = indicator
    return indicators
