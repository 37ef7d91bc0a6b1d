"""This module computes tail areas and quantiles. Infinite degrees of freedom give the normal and chi-squared limits.

The functions with arguments of type `ArrayLike` work element by element: they return a number for numbers, and an
array for arrays.
"""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

Alternative = Literal["two-sided", "less", "greater"]
ALTERNATIVES: tuple[Alternative, ...] = get_args(Alternative)

NORMAL_95 = 1.96  # The margin, in standard errors, of the bands and bars that show chance in a plot.


def t_p_value(statistic: ArrayLike, df: ArrayLike, alternative: Alternative = "two-sided") -> Any:
    """Return the p-value of a t statistic."""
    if alternative == "two-sided":
        return 2 * t_p_value(-np.abs(statistic), df, "less")
    signed = statistic if alternative == "less" else np.negative(statistic)
    if np.ndim(df) > 0:
        return np.where(df == np.inf, special.ndtr(signed), special.stdtr(df, signed))
    if df == np.inf:
        return special.ndtr(signed)
    return special.stdtr(df, signed)


def p_value_from_tails(below: float, above: float, alternative: Alternative) -> float:
    """Return a p-value from the lower and upper tail areas, each of which includes the observed value."""
    if alternative == "less":
        p_value = below
    elif alternative == "greater":
        p_value = above
    else:
        p_value = 2 * min(below, above)
    return float(min(p_value, 1))


def t_critical(level: float, df: ArrayLike, alternative: Alternative = "two-sided") -> Any:
    """Return the critical value of t: the number of standard errors from an estimate to its confidence limit."""
    tail = (1 - level) / 2 if alternative == "two-sided" else 1 - level
    lower_quantile = np.where(df == np.inf, special.ndtri(tail), special.stdtrit(df, tail))
    return -lower_quantile[()]  # The empty index turns an array of no dimensions into a number.


def f_p_value(statistic: ArrayLike, df: ArrayLike, df_residual: ArrayLike) -> Any:
    """Return the upper tail area of an F statistic."""
    if np.ndim(df_residual) == 0 and df_residual == np.inf:
        return chisq_p_value(np.multiply(statistic, df), df)
    return special.fdtrc(df, df_residual, np.maximum(statistic, 0))


def chisq_p_value(statistic: ArrayLike, df: ArrayLike) -> Any:
    """Return the upper tail area of a chi-squared statistic, or NaN if it has no degrees of freedom."""
    positive_df = np.where(np.asarray(df) > 0, df, np.nan)
    return special.chdtrc(positive_df, np.maximum(statistic, 0))
