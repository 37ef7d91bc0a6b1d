"""This module computes a column's count, extremes and central moments, which merge across parts (Pébay, 2008)."""

import math
from dataclasses import dataclass, replace

import numpy as np

from lineal.numerics.arrays import Array, present
from lineal.numerics.runtime.parallel import spans

_SPAN_ROWS = 32_768  # The temporary arrays for this many rows stay in cache.
_ROWS_TRIED_FIRST = 100
_LEAST_RELATIVE_VARIANCE = 1e-30  # A variance under this times the squared mean is only rounding error.


@dataclass(frozen=True)
class Moments:
    """These are the moments of a column's non-missing values. Adding two gives those of both parts together.

    Attributes:
        n: The number of values.
        mean: Their mean.
        sums: The sums of the second, third and fourth powers of their deviations from the mean.
        low: The least value.
        high: The greatest value.
        few: Up to three distinct values, which is enough to tell whether the column is constant or binary.
    """

    n: int = 0
    mean: float = math.nan
    sums: tuple[float, ...] = (0, 0, 0)
    low: float = math.inf
    high: float = -math.inf
    few: frozenset[float] = frozenset()

    @classmethod
    def of(cls, column: Array) -> "Moments":
        """Compute the moments of a column, skipping its missing values."""
        values = present(column).astype(float, copy=False)
        if not len(values):
            return cls()
        low = float(values.min())
        high = float(values.max())
        mean = low if low == high else float(values.mean())  # Summing could round the mean of a constant.
        sums = np.zeros(3)
        for span in spans(len(values), _SPAN_ROWS):
            deviations = values[span] - mean
            squares = deviations * deviations
            sums[0] += squares.sum()
            sums[1] += np.einsum("i,i", squares, deviations)
            sums[2] += np.einsum("i,i", squares, squares)
        return cls(len(values), mean, tuple(sums.tolist()), low, high, _few_distinct(values, low, high))

    def __add__(self, other: "Moments") -> "Moments":
        if not self.n:
            return other
        if not other.n:
            return self
        n = self.n + other.n
        mean = self.mean + (other.mean - self.mean) * other.n / n
        sums = np.zeros(3)
        for part in (self, other):
            # The binomial theorem moves each part's sums from its own mean to the common one.
            shift = part.mean - mean
            squares, cubes, fourth_powers = part.sums
            sums[0] += squares + part.n * shift**2
            sums[1] += cubes + 3 * shift * squares + part.n * shift**3
            sums[2] += fourth_powers + 4 * shift * cubes + 6 * shift**2 * squares + part.n * shift**4
        few = frozenset(sorted(self.few | other.few)[:3])
        return Moments(n, mean, tuple(sums.tolist()), min(self.low, other.low), max(self.high, other.high), few)

    def per_copy(self, n_copies: int) -> "Moments":
        """Turn the moments of several imputations together into those of an average one."""
        return replace(self, n=round(self.n / n_copies), sums=tuple(total / n_copies for total in self.sums))

    @property
    def variance(self) -> float:
        """Return the sample variance, with divisor n − 1."""
        return self.sums[0] / (self.n - 1) if self.n > 1 else math.nan

    @property
    def shape(self) -> tuple[float, float]:
        """Return the skew and the excess kurtosis, scaled by the sample variance (type 3 of Joanes and Gill, 1998)."""
        varies = self.variance > _LEAST_RELATIVE_VARIANCE * self.mean**2
        if not varies:
            return math.nan, math.nan
        skew = self.sums[1] / self.n / self.variance**1.5
        kurtosis = self.sums[2] / self.n / self.variance**2 - 3
        return skew, kurtosis


def _few_distinct(values: Array, low: float, high: float) -> frozenset[float]:
    """Return the two extremes and, if there is one, the first value strictly between them."""
    head = values[:_ROWS_TRIED_FIRST]
    between = head[(head > low) & (head < high)]
    if not len(between):
        between = values[(values > low) & (values < high)]
    return frozenset([low, high, *between[:1].tolist()])
