"""This module computes the descriptive statistics of one column, with a single sort."""

import bisect
import math

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.descriptive.moments import Moments
from lineal.numerics.descriptive.ranks import run_lengths

STATISTICS = (
    "mean",
    "sd",
    "variance",
    "variance_ml",
    "median",
    "mode",
    "trimmed",
    "mad",
    "min",
    "q1",
    "q3",
    "max",
    "range",
    "skew",
    "kurtosis",
    "se",
)
_MAD_TO_SD = 1.4826  # This makes the median absolute deviation estimate the standard deviation of normal data.


def moment_figures(moments: Moments) -> dict[str, float]:
    """Return the statistics that need no sorting. They are all NaN for an empty column."""
    if moments.n:
        n: float = moments.n
        low = moments.low + 0.0  # Adding zero turns −0 into 0.
        high = moments.high + 0.0
    else:
        n = low = high = math.nan
    variance = moments.variance
    skew, kurtosis = moments.shape
    return {
        "mean": moments.mean,
        "sd": math.sqrt(variance),
        "variance": variance,
        "variance_ml": moments.sums[0] / n,
        "min": low,
        "max": high,
        "range": high - low,
        "skew": skew,
        "kurtosis": kurtosis,
        "se": math.sqrt(variance / n),
    }


def descriptives(values: Array) -> dict[str, float]:
    """Return the count of the values that are not missing, and each of `STATISTICS` for them."""
    ordered = np.sort(values).astype(float, copy=False)
    ordered = ordered[: ordered.searchsorted(np.nan)]  # NaN sorts last.
    n = len(ordered)
    if not n:
        return {"n": 0} | dict.fromkeys(STATISTICS, math.nan)
    median = _quantile(ordered, 0.5)
    n_trimmed = n // 10
    # A median is the mean of the two middle values, which are the same value if n is odd.
    lower_deviation = _kth_deviation(ordered, median, (n + 1) // 2)
    upper_deviation = _kth_deviation(ordered, median, n // 2 + 1)
    return {
        "n": n,
        **moment_figures(Moments.of(ordered)),
        "median": median,
        "mode": _mode(ordered),
        "trimmed": ordered[n_trimmed : n - n_trimmed].mean(),
        "mad": _MAD_TO_SD * abs(lower_deviation + upper_deviation) / 2,
        "q1": _quantile(ordered, 0.25),
        "q3": _quantile(ordered, 0.75),
    }


def _mode(ordered: Array) -> float:
    """Return the least of the commonest values, or NaN if no value repeats."""
    if not (ordered[1:] == ordered[:-1]).any():
        return math.nan
    runs = run_lengths(ordered)
    start_of_longest = runs[: runs.argmax()].sum()
    mode: float = ordered[start_of_longest]
    return mode


def _quantile(ordered: Array, probability: float) -> float:
    """Return a quantile of sorted values, interpolated as in R's default (type 7)."""
    position = probability * (len(ordered) - 1)
    low = ordered[math.floor(position)]
    high = ordered[math.ceil(position)]
    return float(low + (position % 1) * (high - low))


def _kth_deviation(ordered: Array, centre: float, k: int) -> float:
    """Return the k-th smallest |x − centre|, counting from 1.

    The k values nearest the centre are adjacent in sorted order, so the start of their window is found by bisection.
    """

    def is_far_enough_right(start: int) -> bool:
        """Say whether the window's first value is at least as near the centre as the one just after the window."""
        return bool(centre - ordered[start] <= ordered[start + k] - centre)

    start = bisect.bisect_left(range(len(ordered) - k), True, key=is_far_enough_right)
    return float(max(centre - ordered[start], ordered[start + k - 1] - centre))
