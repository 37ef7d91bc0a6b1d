"""Summaries of the population from values with sampling weights. None changes if the weights are rescaled."""

import math
from collections.abc import Sequence

import numpy as np

from lineal.numerics.arrays import Array, weighted_sum

_ROUNDING = 1e-12  # A cumulative share this near a probability has reached it.


def mean_and_variance(values: Array, weights: Array) -> tuple[float, float]:
    """Return the weighted mean and variance. The variance has the factor n / (n − 1), as R's svyvar has."""
    n = len(values)
    if not n:
        return math.nan, math.nan
    total = weights.sum()
    mean = float(values[0] + weighted_sum(weights, values - values[0]) / total)
    return mean, float(weighted_sum(weights, (values - mean) ** 2) / total * n / (n - 1 or math.nan))


def quantiles(values: Array, weights: Array, probabilities: Sequence[float]) -> list[float]:
    """Return the least values at or below which lie these shares of the weight."""
    if not len(values):
        return [math.nan] * len(probabilities)
    order = values.argsort()
    cumulative = weights[order].cumsum()
    positions = cumulative.searchsorted((np.array(probabilities) - _ROUNDING) * cumulative[-1])
    return [float(value) for value in values[order[positions]]]


def mid_ranks(values: Array, weights: Array) -> Array:
    """Return the share of the weight below each value, plus half of the share that ties with it."""
    _, position = np.unique(values, return_inverse=True)
    shares = np.bincount(position, weights) / weights.sum()
    return np.asarray((shares.cumsum() - shares / 2)[position])
