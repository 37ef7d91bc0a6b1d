"""Numbers as they are printed."""

import math
from collections.abc import Iterable

import numpy as np

SMALLEST_P = 2e-16
STAR_LEGEND = "Significance: *** p < .001, ** p < .01, * p < .05, . p < .1"
_WIDEST_FIXED = 12


def number(value: float, digits: int = 4) -> str:
    """At least `digits` significant digits, without trailing zeros."""
    if not math.isfinite(value):
        return "NA" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
    return f"{value:.0f}" if 10**digits - 0.5 <= abs(value) < 1e15 else f"{value + 0:.{digits}g}"


def aligned_numbers(values: Iterable[float], digits: int = 4, missing: str = "") -> list[str]:
    """With the same decimals, enough for the smallest; in scientific notation where that would be too wide."""
    column = np.asarray(list(values), float)
    finite = column[np.isfinite(column)]
    sizes = np.abs(finite[finite != 0])
    if (finite == np.round(finite)).all() and sizes.max(initial=0) < 1e15:
        form = ".0f"
    else:
        decimals = max(digits - 1 - math.floor(math.log10(sizes.min())), 0)
        too_wide = decimals + max(math.log10(sizes.max()), 0) + 2 > _WIDEST_FIXED
        form = f".{digits - 1}e" if too_wide else f".{decimals}f"
        while not too_wide and decimals and (np.round(finite, decimals - 1) == finite).all():
            decimals -= 1
            form = f".{decimals}f"
    return [f"{x + 0:{form}}" if math.isfinite(x) else missing if math.isnan(x) else number(x) for x in column.tolist()]


def fixed(value: float, decimals: int) -> str:
    if not math.isfinite(value) or abs(value) >= 1e9:
        return number(value)
    return f"{value:z.{decimals}f}"


def p_value(value: float, digits: int = 3) -> str:
    """Never 0: what is too small to mean anything is given as a bound."""
    if math.isnan(value):
        return "NA"
    if value < SMALLEST_P:
        return f"<{SMALLEST_P:g}"
    return f"{value:.{digits - 1}e}" if value < 1e-4 else f"{value:#.{digits}g}"


def stars(value: float) -> str:
    return "***" if value < 0.001 else "**" if value < 0.01 else "*" if value < 0.05 else "." if value < 0.1 else ""


def percent(share: float) -> str:
    return f"{100 * share:.4g}%"
