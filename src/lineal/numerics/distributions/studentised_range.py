"""This module computes the upper tail of the studentised range distribution, for many values at once."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import special

from lineal.numerics.arrays import Array
from lineal.numerics.curves.roots import monotone_root
from lineal.numerics.runtime.parallel import spans

_WIDEST_RANGE = 50.0  # The tail of the range of normals is under 1e-270 from here on.
_LARGEST_STATISTIC = 1e100  # This can be squared without overflow.
_NEARLY_INFINITE_DF = 1e7  # Beyond this, s is taken to equal σ.
_Z_STEP = 0.125
_MOST_NODES = 2000
_BATCH_CELLS = 200_000
RANGE_KNOTS = np.concatenate([np.arange(0, 10, 0.05), np.linspace(10, _WIDEST_RANGE, 81)])


@lru_cache(maxsize=32)
def _log_range_tail(means: int) -> Callable[[Array], Array]:
    """Return a spline in w through log P(range > w), for the range of k = `means` standard normal variables.

    With z the largest of the variables, P(range > w) = k ∫ φ(z) Φ(z)^(k−1) [1 − (1 − Φ(z−w)/Φ(z))^(k−1)] dz.
    """
    from scipy.interpolate import make_interp_spline

    w = RANGE_KNOTS[:, None]
    z = w / 2 + np.arange(-8, 8, _Z_STEP)
    below_z = special.ndtr(z)
    with np.errstate(divide="ignore"):
        log_one_inside = np.log1p(-special.ndtr(z - w) / below_z)
        some_outside = -np.expm1((means - 1) * log_one_inside)
    integrand = np.exp(-z * z / 2) * below_z ** (means - 1) * some_outside
    tail = means * _Z_STEP / np.sqrt(2 * np.pi) * integrand.sum(axis=1)
    spline: Callable[[Array], Array] = make_interp_spline(w[:, 0], np.log(tail), k=5)
    return spline


def _integration_limits(q: Array, df: float) -> tuple[Array, Array, int]:
    """Return the limits in t = log(s / σ) that hold the integrand's mass for each q, and the number of nodes to use."""
    half_width = 9 / np.sqrt(2 * df)  # The standard deviation of t is about 1 / √(2 df).
    peak = np.maximum(-np.log1p(q**2 / (2 * df)) / 2, -np.log1p(_WIDEST_RANGE**2 / df))
    peak = np.minimum(peak, np.log(_WIDEST_RANGE / np.maximum(q, 1)))
    low = peak - half_width - 25 / df  # To the left, the density of t falls only as exp(df × t).
    high = np.minimum(peak + 2.5, 0) + min(half_width, 2.5)
    spacing = min(0.05, half_width / 12)
    n_nodes = int((high - low).max(initial=1) / spacing) + 2
    return low, high, min(n_nodes, _MOST_NODES)


def range_p_value(q: Array, means: int, df: float) -> Array:
    """Return the probability that the studentised range of so many means exceeds each q."""
    return studentised_tail(_log_range_tail(means), q, df)


def studentised_tail(log_tail: Callable[[Array], Array], q: Array, df: float) -> Array:
    """Return the probability that a range, or its like, exceeds each q once it is divided by an estimated SD.

    Its tail for a known SD is averaged over t = log(s / σ) by the trapezoid rule, which is exact to rounding here.
    """
    finite_q = np.minimum(np.nan_to_num(q), _LARGEST_STATISTIC)[:, None]
    if df > _NEARLY_INFINITE_DF:
        p_values = np.exp(log_tail(np.minimum(finite_q[:, 0], _WIDEST_RANGE)))
    else:
        low, high, n_nodes = _integration_limits(finite_q, df)
        log_constant = np.log(2) + df / 2 * (np.log(df / 2) - 1) - special.gammaln(df / 2)
        p_values = np.empty(len(q))
        for span in spans(len(q), _BATCH_CELLS // n_nodes):
            t = low[span] + (high - low)[span] * np.linspace(0, 1, n_nodes)
            log_density = log_constant + df * (t - np.expm1(2 * t) / 2)
            ranges = np.minimum(finite_q[span] * np.exp(t), _WIDEST_RANGE)
            integrand = np.exp(log_density + log_tail(ranges))
            spacing = t[:, 1] - t[:, 0]
            p_values[span] = integrand.sum(axis=1) * spacing
    return np.where(np.isnan(q), np.nan, p_values.clip(0, 1))


@lru_cache(maxsize=256)
def range_critical(level: float, means: int, df: float) -> float:
    """Return the quantile of the studentised range at the probability `level`."""

    def excess(q: float) -> float:
        p_value: float = range_p_value(np.array([max(q, 0)]), means, df)[0]
        return p_value - (1 - level)

    return monotone_root(excess, start=3.5, step=1, rising=False)
