"""This module formats numbers for printing."""

import math
from collections.abc import Iterable

import numpy as np

from lineal.numerics.arrays import Array

SMALLEST_P = 2e-16
STAR_LEGEND = "Significance: *** p < .001, ** p < .01, * p < .05, . p < .1"
_WIDEST_FIXED = 12  # A column that needs more characters than this is written in scientific notation.
_LARGEST_WHOLE = 1e15  # Beyond this, the last digits of a whole number mean nothing.


def number(value: float, digits: int = 4) -> str:
    """Write a number with at least `digits` significant digits, and without trailing zeros."""
    if math.isnan(value):
        return "NA"
    if math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    if 10**digits - 0.5 <= abs(value) < _LARGEST_WHOLE:
        return f"{value:.0f}"
    return f"{value + 0:.{digits}g}"  # Adding zero turns −0 into 0.


def aligned_numbers(values: Iterable[float], digits: int = 4, missing: str = "") -> list[str]:
    """Write a column of numbers in one format, which gives the smallest of them `digits` significant digits."""
    column = np.asarray(list(values), float)
    form = _common_format(column[np.isfinite(column)], digits)
    cells = []
    for value in column.tolist():
        if math.isfinite(value):
            cells.append(format(value + 0, form))  # Adding zero turns −0 into 0.
        elif math.isnan(value):
            cells.append(missing)
        else:
            cells.append(number(value))
    return cells


def _common_format(finite: Array, digits: int) -> str:
    """Return the format for a column: fixed decimals, or scientific notation where those would be too wide."""
    sizes = np.abs(finite[finite != 0])
    if (finite == np.round(finite)).all() and sizes.max(initial=0) < _LARGEST_WHOLE:
        return ".0f"
    decimals = max(digits - 1 - math.floor(math.log10(sizes.min())), 0)
    width = decimals + max(math.log10(sizes.max()), 0) + 2
    if width > _WIDEST_FIXED:
        return f".{digits - 1}e"
    # A last decimal that is zero in every number is dropped.
    while decimals and (np.round(finite, decimals - 1) == finite).all():
        decimals -= 1
    return f".{decimals}f"


def fixed(value: float, decimals: int) -> str:
    """Write a number with a fixed count of decimals, unless it is huge or not finite."""
    if not math.isfinite(value) or abs(value) >= 1e9:
        return number(value)
    return f"{value:z.{decimals}f}"


def p_value(value: float, digits: int = 3) -> str:
    """Write a p-value. One that is too small to mean anything is written as a bound, and never as 0."""
    if math.isnan(value):
        return "NA"
    if value < SMALLEST_P:
        return f"<{SMALLEST_P:g}"
    if value < 1e-4:
        return f"{value:.{digits - 1}e}"
    return f"{value:#.{digits}g}"


def stars(value: float) -> str:
    """Return R's significance code for a p-value."""
    if value < 0.001:
        return "***"
    if value < 0.01:
        return "**"
    if value < 0.05:
        return "*"
    if value < 0.1:
        return "."
    return ""


def percent(share: float) -> str:
    """Write a proportion as a percentage."""
    return f"{100 * share:.4g}%"
