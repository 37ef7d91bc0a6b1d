"""Where a monotone function crosses zero."""

from collections.abc import Callable


def crossing(function: Callable[[float], float], start: float, step: float, *, rising: bool) -> float:
    """Walk from `start` in doubling steps until the sign changes, then close in by Brent's method."""
    from scipy.optimize import brentq

    value, tolerance = function(start), 1e-11 * step
    step = step if (value < 0) == rising else -step
    for _ in range(200):
        following = function(start + step)
        if value * following <= 0:
            return float(brentq(function, start, start + step, xtol=tolerance, maxiter=500))
        start, value, step = start + step, following, 2 * step
    return float("nan")
