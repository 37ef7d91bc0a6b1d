"""Tail areas and quantiles. Infinite degrees of freedom give the normal and chi-squared limits."""

from typing import Any

import numpy as np
from scipy import special

ALTERNATIVES = ("two-sided", "less", "greater")


def t_p_value(statistic: Any, df: Any, alternative: str = "two-sided") -> Any:
    if alternative == "two-sided":
        return 2 * t_p_value(-np.abs(statistic), df, "less")
    signed = statistic if alternative == "less" else -statistic
    if np.ndim(df):
        return np.where(df == np.inf, special.ndtr(signed), special.stdtr(df, signed))
    return special.ndtr(signed) if df == np.inf else special.stdtr(df, signed)


def sided(below: float, above: float, alternative: str) -> float:
    """A p-value from the two tail areas, each of which includes the observed value."""
    return float(min({"less": below, "greater": above}.get(alternative, 2 * min(below, above)), 1))


def t_critical(level: float, df: Any, alternative: str = "two-sided") -> Any:
    """How many standard errors an interval reaches."""
    tail = (1 - level) / 2 if alternative == "two-sided" else 1 - level
    return -np.where(df == np.inf, special.ndtri(tail), special.stdtrit(df, tail))[()]


def f_p_value(statistic: Any, df: Any, df_residual: Any) -> Any:
    if np.ndim(df_residual) == 0 and df_residual == np.inf:
        return chisq_p_value(statistic * df, df)
    return special.fdtrc(df, df_residual, np.maximum(statistic, 0))


def chisq_p_value(statistic: Any, df: Any) -> Any:
    return special.chdtrc(np.where(np.asarray(df) > 0, df, np.nan), np.maximum(statistic, 0))
