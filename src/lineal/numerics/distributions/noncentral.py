"""This module finds confidence limits for noncentrality parameters.

Effect sizes get their intervals from these limits (Steiger, 2004).
"""

import math

import numpy as np
from scipy import special

from lineal.numerics.curves.roots import monotone_root
from lineal.numerics.distributions.tails import Alternative

RMSEA_LEVEL = 0.9

# Beyond this noncentrality the series are slow, and Patnaik's central approximation is as good.
_LARGE_NONCENTRALITY = 5_000


def tails(level: float, alternative: Alternative = "two-sided") -> tuple[float, float]:
    """Return the probabilities that a confidence interval leaves below its lower limit and above its upper limit."""
    outside = 1 - level
    by_alternative = {
        "two-sided": (outside / 2, outside / 2),
        "less": (0.0, outside),
        "greater": (outside, 0.0),
    }
    return by_alternative[alternative]


def noncentral_f_cdf(statistic: float, df: float, df_residual: float, noncentrality: float) -> float:
    if noncentrality > _LARGE_NONCENTRALITY:
        mean = df + noncentrality
        central_df = mean**2 / (mean + noncentrality)
        central_statistic = statistic * df / mean
        if df_residual == math.inf:
            return float(special.chdtr(central_df, central_statistic * central_df))
        return float(special.fdtr(central_df, df_residual, central_statistic))
    if df_residual == math.inf:
        return float(special.chndtr(statistic * df, df, noncentrality))
    probability = float(special.ncfdtr(df, df_residual, noncentrality, statistic))
    # SciPy gives NaN only far in a tail, where the probability is 0 or 1.
    in_upper_tail = statistic * df > df + noncentrality
    return float(np.nan_to_num(probability, nan=1.0 if in_upper_tail else 0.0))


def noncentral_t_cdf(statistic: float, df: float, noncentrality: float) -> float:
    if noncentrality**2 > _LARGE_NONCENTRALITY:
        # So far from zero, t has the sign of its noncentrality and t² is an F.
        same_sign = statistic * noncentrality > 0
        nearer_zero = noncentral_f_cdf(statistic**2, 1, df, noncentrality**2) if same_sign else 0.0
        return nearer_zero if noncentrality > 0 else 1 - nearer_zero
    probability = float(special.nctdtr(df, noncentrality, statistic))
    in_upper_tail = statistic > noncentrality
    return float(np.nan_to_num(probability, nan=1.0 if in_upper_tail else 0.0))


def f_noncentrality(statistic: float, df: float, df_residual: float, level: float) -> tuple[float, float]:
    """Return confidence limits for the noncentrality of an F statistic.

    If `df_residual` is infinite, statistic × df is chi-squared.
    """
    if not (math.isfinite(statistic) and df > 0 and df_residual > 0):
        return math.nan, math.nan

    def limit(probability: float) -> float:
        """Return the noncentrality under which F falls below the statistic with this probability."""
        if noncentral_f_cdf(statistic, df, df_residual, 0) <= probability:
            return 0.0

        def excess(noncentrality: float) -> float:
            return noncentral_f_cdf(statistic, df, df_residual, max(noncentrality, 0)) - probability

        guess = statistic * df
        return monotone_root(excess, start=guess, step=2 + guess / 4, rising=False)

    below, above = tails(level)
    return limit(1 - below), limit(above)


def rmsea_interval(statistic: float, df: float, n: float) -> tuple[float, float]:
    """Return the limits of the RMSEA, from those of a chi-squared statistic's noncentrality."""
    low, high = f_noncentrality(statistic / df, df, math.inf, RMSEA_LEVEL)
    return math.sqrt(low / (df * n)), math.sqrt(high / (df * n))


def t_noncentrality(statistic: float, df: float, level: float, alternative: Alternative) -> tuple[float, float]:
    """Return confidence limits for the noncentrality of a t statistic. A one-sided interval has an infinite limit."""

    def limit(probability: float) -> float:
        """Return the noncentrality under which t falls below the statistic with this probability."""

        def excess(noncentrality: float) -> float:
            return noncentral_t_cdf(statistic, df, noncentrality) - probability

        return monotone_root(excess, start=statistic, step=2 + abs(statistic) / 8, rising=False)

    below, above = tails(level, alternative)
    low = limit(1 - below) if below else -math.inf
    high = limit(above) if above else math.inf
    return low, high


def variance_share(statistic: float, df: float, df_residual: float, level: float) -> tuple[float, float, float]:
    """Return the partial eta squared that an F statistic implies, and its lower and upper confidence limits."""

    def eta_squared(noncentrality: float) -> float:
        return noncentrality / (noncentrality + df_residual)

    low, high = f_noncentrality(statistic, df, df_residual, level)
    return eta_squared(statistic * df), eta_squared(low), eta_squared(high)
