"""The descriptive statistics of one column, from one sort."""

import bisect
import math

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.parallel import spans
from lineal.numerics.ranks import run_lengths

STATISTICS = (
    *("mean", "sd", "variance", "variance_ml", "median", "mode", "trimmed", "mad"),
    *("min", "q1", "q3", "max", "range", "skew", "kurtosis", "se"),
)


def moments(values: Array) -> tuple[float, float, float, float]:
    """The mean, the sample variance, and skew and excess kurtosis on that variance (Joanes and Gill's type 3)."""
    n, mean, sums = len(values), float(values.mean()), np.zeros(3)
    for span in spans(n, 32_768):
        deviations = values[span] - mean
        squares = deviations * deviations
        sums += squares.sum(), np.einsum("i,i", squares, deviations), np.einsum("i,i", squares, squares)
    variance = sums[0] / (n - 1) if n > 1 else math.nan
    if not variance > 1e-30 * mean**2:
        return mean, variance * 0, math.nan, math.nan
    return mean, variance, sums[1] / n / variance**1.5, sums[2] / n / variance**2 - 3


def descriptives(values: Array) -> dict[str, float]:
    """Missing values are skipped. The mode is the least of the commonest values, and missing if none repeats."""
    ordered = np.sort(values).astype(float, copy=False)
    ordered = ordered[: ordered.searchsorted(np.nan)]
    n = len(ordered)
    if not n:
        return {"n": 0} | dict.fromkeys(STATISTICS, math.nan)
    mean, variance, skew, kurtosis = moments(ordered)
    median, cut, mode = _quantile(ordered, 0.5), n // 10, math.nan
    if (ordered[1:] == ordered[:-1]).any():
        runs = run_lengths(ordered)
        mode = ordered[runs[: runs.argmax()].sum()]
    middle_deviations = (_deviation(ordered, median, k) for k in ((n + 1) // 2, n // 2 + 1))
    return {
        "n": n,
        "mean": mean,
        "sd": math.sqrt(variance),
        "variance": variance,
        "variance_ml": variance * (n - 1) / n if n > 1 else 0,
        "median": median,
        "mode": mode,
        "trimmed": ordered[cut : n - cut].mean(),
        "mad": 1.4826 * sum(middle_deviations) / 2,
        "min": ordered[0],
        "q1": _quantile(ordered, 0.25),
        "q3": _quantile(ordered, 0.75),
        "max": ordered[-1],
        "range": ordered[-1] - ordered[0],
        "skew": skew,
        "kurtosis": kurtosis,
        "se": math.sqrt(variance / n),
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
