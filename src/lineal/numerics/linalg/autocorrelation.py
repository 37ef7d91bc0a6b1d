"""The middle of a sandwich for scores that are correlated in time (Newey and West, 1987 and 1994)."""

import math

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.linalg.triangular import triangular_factor


def prewhitened(scores: Array) -> tuple[Array, Array]:
    """Return the innovations of a first-order autoregression, and what turns their sums back into the scores'.

    This is the method of Andrews and Monahan (1992). Time runs down the rows.
    """
    earlier = scores[:-1]
    later = scores[1:]
    slopes = np.linalg.lstsq(earlier.T @ earlier, earlier.T @ later)[0]
    return later - earlier @ slopes, np.linalg.inv(np.eye(len(slopes)) - slopes)


def automatic_lag(series: Array, n: int, *, is_prewhitened: bool) -> int:
    """Return the lag that minimises the asymptotic mean squared error under Bartlett's weights."""
    pilot = math.floor((3 if is_prewhitened else 4) * (n / 100) ** (2 / 9))
    lags = np.arange(1, pilot + 1)
    autocovariances = np.array([series[:-lag] @ series[lag:] for lag in lags])
    spectrum = series @ series + 2 * autocovariances.sum()
    if not spectrum:
        return 0
    ratio = 2 * (lags @ autocovariances) / spectrum
    return min(math.floor(1.1447 * (ratio**2 * n) ** (1 / 3)), len(series) - 1)


def bartlett_meat(scores: Array, lag: int) -> Array:
    """Return a root of the autocovariances' sum under Bartlett's weights, which is that of moving sums' squares."""
    totals = np.pad(scores, ((lag + 1, lag), (0, 0))).cumsum(axis=0)
    moving_sums = totals[lag + 1 :] - totals[: -lag - 1]
    return triangular_factor(moving_sums) / math.sqrt(lag + 1)
