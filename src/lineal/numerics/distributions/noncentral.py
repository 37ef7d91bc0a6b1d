"""Confidence limits for noncentrality parameters, from which effect sizes get their intervals (Steiger, 2004)."""

import math

import numpy as np
from scipy import special

from lineal.numerics.curves.roots import crossing

_LARGE = 5_000  # Beyond this noncentrality the series are slow, and Patnaik's central approximation is as good.


def tails(level: float, alternative: str = "two-sided") -> tuple[float, float]:
    """The probability left outside below the lower limit and above the upper."""
    outside = 1 - level
    return {"two-sided": (outside / 2, outside / 2), "less": (0.0, outside), "greater": (outside, 0.0)}[alternative]


def _f_below(statistic: float, df: float, df_residual: float, noncentrality: float) -> float:
    if noncentrality > _LARGE:
        mean = df + noncentrality
        central_df, statistic = mean**2 / (mean + noncentrality), statistic * df / mean
        if df_residual == math.inf:
            return float(special.chdtr(central_df, statistic * central_df))
        return float(special.fdtr(central_df, df_residual, statistic))
    if df_residual == math.inf:
        return float(special.chndtr(statistic * df, df, noncentrality))
    below = special.ncfdtr(df, df_residual, noncentrality, statistic)
    return float(np.nan_to_num(below, nan=float(statistic * df > df + noncentrality)))  # NaN only far in a tail


def f_noncentrality(statistic: float, df: float, df_residual: float, level: float) -> tuple[float, float]:
    """With infinite `df_residual`, statistic × df is chi-squared."""
    if not (math.isfinite(statistic) and df > 0 and df_residual > 0):
        return math.nan, math.nan

    def limit(share: float) -> float:
        if _f_below(statistic, df, df_residual, 0) <= share:
            return 0.0
        step = 2 + statistic * df / 4
        return crossing(
            lambda at: _f_below(statistic, df, df_residual, max(at, 0)) - share, statistic * df, step, rising=False
        )

    below, above = tails(level)
    return limit(1 - below), limit(above)


def t_noncentrality(statistic: float, df: float, level: float, alternative: str) -> tuple[float, float]:
    def below_statistic(at: float) -> float:
        if at**2 > _LARGE:  # So far from zero, t has the sign of its noncentrality and t² is an F.
            within = _f_below(statistic**2, 1, df, at**2) if statistic * at > 0 else 0.0
            return within if at > 0 else 1 - within
        return float(np.nan_to_num(special.nctdtr(df, at, statistic), nan=float(statistic > at)))

    def limit(share: float) -> float:
        return crossing(lambda at: below_statistic(at) - share, statistic, 2 + abs(statistic) / 8, rising=False)

    below, above = tails(level, alternative)
    return limit(1 - below) if below else -math.inf, limit(above) if above else math.inf


def variance_share(statistic: float, df: float, df_residual: float, level: float) -> tuple[float, float, float]:
    """The partial eta squared that an F implies, and its limits."""
    low, high = f_noncentrality(statistic, df, df_residual, level)
    share, low, high = (value / (value + df_residual) for value in (statistic * df, low, high))
    return share, low, high
