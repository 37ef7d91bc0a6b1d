"""The descriptive statistics of one column, from one sort."""

import bisect
import math

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.moments import Moments
from lineal.numerics.descriptive.ranks import run_lengths

STATISTICS = (
    *("mean", "sd", "variance", "variance_ml", "median", "mode", "trimmed", "mad"),
    *("min", "q1", "q3", "max", "range", "skew", "kurtosis", "se"),
)


def moment_figures(moments: Moments) -> dict[str, float]:
    """The statistics that need no sorting."""
    n, variance, (skew, kurtosis) = moments.n or math.nan, moments.variance, moments.shape
    spread = {"sd": math.sqrt(variance), "variance": variance, "variance_ml": moments.sums[0] / n}
    ends = {"min": moments.low + 0 * n, "max": moments.high + 0 * n, "range": moments.high - moments.low + 0 * n}
    return {"mean": moments.mean, **spread, **ends, "skew": skew, "kurtosis": kurtosis, "se": math.sqrt(variance / n)}


def descriptives(values: Array) -> dict[str, float]:
    """Missing values are skipped. The mode is the least of the commonest values, and missing if none repeats."""
    ordered = np.sort(values).astype(float, copy=False)
    ordered = ordered[: ordered.searchsorted(np.nan)]
    n = len(ordered)
    if not n:
        return {"n": 0} | dict.fromkeys(STATISTICS, math.nan)
    median, cut, mode = _quantile(ordered, 0.5), n // 10, math.nan
    if (ordered[1:] == ordered[:-1]).any():
        runs = run_lengths(ordered)
        mode = ordered[runs[: runs.argmax()].sum()]
    middle_deviations = (_deviation(ordered, median, k) for k in ((n + 1) // 2, n // 2 + 1))
    return {
        "n": n,
        **moment_figures(Moments.of(ordered)),
        "median": median,
        "mode": mode,
        "trimmed": ordered[cut : n - cut].mean(),
        "mad": 1.4826 * sum(middle_deviations) / 2,
        "q1": _quantile(ordered, 0.25),
        "q3": _quantile(ordered, 0.75),
    }


def _quantile(ordered: Array, share: float) -> float:
    place = share * (len(ordered) - 1)
    low, high = ordered[math.floor(place)], ordered[math.ceil(place)]
    return float(low + (place % 1) * (high - low))


def _deviation(ordered: Array, centre: float, k: int) -> float:
    """The k-th smallest |x − centre|: the k nearest values are a window, whose start is found by bisection."""
    start = bisect.bisect_left(
        range(len(ordered) - k), True, key=lambda i: centre - ordered[i] <= ordered[i + k] - centre
    )
    return float(max(centre - ordered[start], ordered[start + k - 1] - centre))
