"""This module chooses the bins of a histogram."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator

from lineal.numerics.arrays import Array

_MOST_CHOSEN = 60
_MOST_SINGLE_VALUES = 25  # Up to so many possible values have a bin each.
_GLANCED = 2000


def are_whole(samples: Sequence[Array]) -> bool:
    return all((values[:_GLANCED] % 1 == 0).all() for values in samples)


def _resolution(samples: Sequence[Array]) -> float:
    """Return the step to which the values are rounded, such as 1, 5 or 0.1, or else 0."""
    values = np.concatenate([sample[:_GLANCED] for sample in samples]).astype(float)
    for decimals in range(3):
        scaled = (values - values.min()) * 10**decimals
        if scaled.max() < 1e9 and np.allclose(scaled, scaled.round(), rtol=0, atol=1e-6):
            return float(np.gcd.reduce(scaled.round().astype(np.int64)) / 10**decimals)
    return 0.0


def bin_edges(samples: Sequence[Array], count: int | None = None) -> Array:
    """Return the edges of so many equal bins, or of as many as suit the samples.

    Rounded values get bins that each hold the same number of possible values. Any others would make a sawtooth.
    """
    low = float(min(values.min() for values in samples))
    high = float(max(values.max() for values in samples))
    if low == high:
        return np.array([low - 0.5, low + 0.5])
    step = _resolution(samples)
    if count is not None:
        return np.linspace(low - step / 2, high + step / 2, count + 1)

    count = min(_MOST_CHOSEN, math.ceil(2.5 * max(map(len, samples)) ** (1 / 3)))
    if not step:
        return np.asarray(MaxNLocator(count, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high))
    n_possible = round((high - low) / step) + 1
    per_bin = 1 if n_possible <= _MOST_SINGLE_VALUES and are_whole(samples) else math.ceil(n_possible / count)
    return low - step / 2 + step * per_bin * np.arange(math.ceil(n_possible / per_bin) + 1)
