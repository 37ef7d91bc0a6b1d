"""This module formats a numeric column of a tidy table, in the way that the column's name calls for."""

import math
from collections.abc import Callable
from functools import partial

import pandas as pd

from lineal.display import numbers

_ON_SCALE_OF_ESTIMATE = ("estimate", "std_error", "conf_low", "conf_high")
_MOST_FIXED_DIGITS = 10

Formatter = Callable[[float], str]


def numeric_cells(name: str, values: list[float], tidy: pd.DataFrame, missing: str, decimals: int | None) -> list[str]:
    """Return the text of each value in the column `name`. A missing value is written as `missing`."""
    write = _formatter(name, tidy, decimals)
    if write is None:
        return numbers.aligned_numbers(values, missing=missing)
    return [missing if math.isnan(value) else write(value) for value in values]


def _formatter(name: str, tidy: pd.DataFrame, decimals: int | None) -> Formatter | None:
    """Return the function that writes a column's values, or None if the column has no format of its own."""
    if name.startswith("p_"):
        return numbers.p_value
    if decimals is not None:
        return partial(numbers.fixed, decimals=decimals)
    if name == "statistic":
        return partial(numbers.fixed, decimals=3)
    if name in _ON_SCALE_OF_ESTIMATE and "std_error" in tidy:
        return _estimate_formatter(tidy)
    return None


def _estimate_formatter(tidy: pd.DataFrame) -> Formatter | None:
    """Return the format that estimates, errors and limits share. The errors say how many decimals mean anything."""
    errors = [error for error in tidy["std_error"].tolist() if 0 < error < math.inf]
    if not errors:
        return None
    negligible = min(errors) / 1000
    estimates = [abs(estimate) for estimate in tidy.get("estimate", ()) if negligible < abs(estimate) < math.inf]
    sizes = errors + estimates
    decimals = max(3 - math.floor(math.log10(min(sizes))), 1)  # The smallest gets four significant digits.
    whole_digits = max(math.log10(max(sizes)), 0)
    if decimals + whole_digits <= _MOST_FIXED_DIGITS:
        return partial(numbers.fixed, decimals=decimals)
    return _scientific


def _scientific(value: float) -> str:
    return f"{value:.3e}"
