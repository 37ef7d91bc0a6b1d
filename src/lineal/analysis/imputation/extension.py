"""Letting a measurement in the analysis take values beyond those that were observed.

Where the gaps depend on the response, the largest values of a predictor may all be missing. Held within the observed
range, its imputed values would be too small for their responses, and its interactions would be overstated.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from lineal.analysis.imputation.variables import Variable
from lineal.data.columns import Numeric
from lineal.numerics.arrays import Array

_FEWEST_VALUES = 20
_MOST_AT_AN_OPEN_END = 2  # An end that more rows share is a floor or a ceiling.
_STEPS_IN_SDS = np.concatenate([np.arange(1, 41) / 20, np.arange(21, 61) / 10])
_NATURAL_LIMITS = (-1, 0, 1, 100)
_MOST_DECIMALS = 6


def extended(variable: Variable, dtype: Any) -> Variable:
    """Add possible values beyond each open end of a number with gaps, as finely written as those observed."""
    column = variable.column
    is_number = isinstance(column, Numeric) and column.kind == "number" and dtype.kind in "fiu"
    if not (is_number and variable.method == "pmm" and len(variable.missing)) or len(variable.scores) < _FEWEST_VALUES:
        return variable
    values = variable.scores
    counts = np.bincount(variable.observed_codes)
    steps = _STEPS_IN_SDS * values[variable.observed_codes].std()
    low, high = _limits(values, dtype)
    below = _as_written(values[0] - steps, values)
    above = _as_written(values[-1] + steps, values)
    below = below[(low < below) & (below < values[0]) & (counts[0] <= _MOST_AT_AN_OPEN_END)]
    above = above[(values[-1] < above) & (above < high) & (counts[-1] <= _MOST_AT_AN_OPEN_END)]
    return replace(
        variable,
        codes=np.where(variable.codes < 0, -1, variable.codes + len(below)),
        examples=np.pad(variable.examples, (len(below), len(above)), "edge"),
        numbers=np.concatenate([below, values, above]),
        is_extended=True,
    )


def _limits(values: Array, dtype: Any) -> tuple[float, float]:
    """Return the limits of the column's type, or nearer ones that its values keep to, such as 0 or 100."""
    widest: Any = (np.finfo if dtype.kind == "f" else np.iinfo)(getattr(dtype, "numpy_dtype", dtype))
    low = max([float(widest.min), *(limit for limit in _NATURAL_LIMITS if limit <= values[0] and limit < 1)])
    high = min([float(widest.max), *(limit for limit in _NATURAL_LIMITS if limit >= values[-1] and limit > -1)])
    return low, high


def _as_written(new: Array, values: Array) -> Array:
    """Round new values to the decimals of the observed ones, and sort them."""
    for decimals in range(_MOST_DECIMALS + 1):
        if (values.round(decimals) == values).all():
            return np.unique(new.round(decimals))
    return np.unique(new)
