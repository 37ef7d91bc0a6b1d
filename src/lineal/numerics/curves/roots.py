"""This module finds the root of a monotone function."""

from collections.abc import Callable

_MOST_DOUBLINGS = 200
_TOLERANCE = 1e-11  # This is relative to the first step.


def monotone_root(function: Callable[[float], float], start: float, step: float, *, rising: bool) -> float:
    """Return the point where a monotone function crosses zero, or NaN if none is found.

    The search walks from `start` in doubling steps until the sign changes, then closes in by Brent's method. `step` is
    the length of the first step, and `rising` says whether the function increases.
    """
    from scipy.optimize import brentq

    value = function(start)
    tolerance = _TOLERANCE * step
    root_is_above = (value < 0) == rising
    if not root_is_above:
        step = -step
    for _ in range(_MOST_DOUBLINGS):
        end = start + step
        end_value = function(end)
        if value * end_value <= 0:
            return float(brentq(function, start, end, xtol=tolerance, maxiter=500))
        start = end
        value = end_value
        step = 2 * step
    return float("nan")
