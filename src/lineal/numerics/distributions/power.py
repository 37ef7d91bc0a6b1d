"""This module computes the probability that a test rejects, from the noncentrality of its statistic."""

import math

from scipy import special

from lineal.numerics.distributions.noncentral import noncentral_f_cdf, noncentral_t_cdf
from lineal.numerics.distributions.tails import Alternative, t_critical


def _rejecting_signs(alternative: Alternative) -> tuple[int, ...]:
    return {"two-sided": (1, -1), "greater": (1,), "less": (-1,)}[alternative]


def t_power(noncentrality: float, df: float, alpha: float, alternative: Alternative) -> float:
    """Return the power of a t test, or of a z test if the df are infinite. A two-sided test counts both tails."""
    critical = float(t_critical(1 - alpha, df, alternative))
    shifts = [sign * noncentrality for sign in _rejecting_signs(alternative)]
    if df == math.inf:
        return float(sum(special.ndtr(shift - critical) for shift in shifts))
    return sum(1 - noncentral_t_cdf(critical, df, shift) for shift in shifts)


def f_power(noncentrality: float, df: float, df_residual: float, alpha: float) -> float:
    """Return the power of an F test, or of a chi-squared test if the residual df are infinite."""
    is_chi_squared = df_residual == math.inf
    critical = special.chdtri(df, alpha) / df if is_chi_squared else special.fdtri(df, df_residual, 1 - alpha)
    return 1 - noncentral_f_cdf(float(critical), df, df_residual, noncentrality)


def correlation_power(r: float, n: int, alpha: float, alternative: Alternative) -> float:
    """Return the power of the t test of a correlation, by Cohen's (1988) approximation.

    Fisher's z of the sample's r is taken to be normal, with the mean atanh(r) + r / 2(n − 1) and variance 1 / (n − 3).
    """
    critical = math.asinh(t_critical(1 - alpha, n - 2, alternative) / math.sqrt(n - 2))  # This is atanh of critical r.
    mean = math.atanh(r) + r / (2 * (n - 1))
    margins = [(sign * mean - critical) * math.sqrt(n - 3) for sign in _rejecting_signs(alternative)]
    return float(special.ndtr(margins).sum())
