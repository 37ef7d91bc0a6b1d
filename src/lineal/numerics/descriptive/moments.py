"""A column's count, extremes and central moments, which merge across parts (Pébay, 2008)."""

import math
from dataclasses import dataclass

import numpy as np

from lineal.numerics.arrays import Array, present
from lineal.numerics.runtime.parallel import spans


@dataclass(frozen=True)
class Moments:
    """`sums` are of the second, third and fourth powers about the mean. `few` holds up to three distinct values."""

    n: int = 0
    mean: float = math.nan
    sums: tuple[float, ...] = (0, 0, 0)
    low: float = math.inf
    high: float = -math.inf
    few: frozenset[float] = frozenset()

    @classmethod
    def of(cls, column: Array) -> "Moments":
        values = present(column).astype(float, copy=False)
        if not len(values):
            return cls()
        low, high, sums = float(values.min()), float(values.max()), np.zeros(3)
        mean = low if low == high else float(values.mean())
        for span in spans(len(values), 32_768):
            deviations = values[span] - mean
            squares = deviations * deviations
            sums += squares.sum(), np.einsum("i,i", squares, deviations), np.einsum("i,i", squares, squares)
        start = values[:100]
        inner = start[(start > low) & (start < high)]
        inner = inner if len(inner) else values[(values > low) & (values < high)]
        return cls(len(values), mean, tuple(sums.tolist()), low, high, frozenset([low, high, *inner[:1].tolist()]))

    def __add__(self, other: "Moments") -> "Moments":
        if not (self.n and other.n):
            return self if self.n else other
        n, sums = self.n + other.n, np.zeros(3)
        mean = self.mean + (other.mean - self.mean) * other.n / n
        for part in (self, other):
            d, (two, three, four) = part.mean - mean, part.sums
            sums += (
                two + part.n * d**2,
                three + 3 * d * two + part.n * d**3,
                four + 4 * d * three + 6 * d**2 * two + part.n * d**4,
            )
        few = frozenset(sorted(self.few | other.few)[:3])
        return Moments(n, mean, tuple(sums.tolist()), min(self.low, other.low), max(self.high, other.high), few)

    @property
    def variance(self) -> float:
        return self.sums[0] / (self.n - 1) if self.n > 1 else math.nan

    @property
    def shape(self) -> tuple[float, float]:
        """Skew and excess kurtosis on the sample variance (type 3 of Joanes and Gill, 1998)."""
        if not self.variance > 1e-30 * self.mean**2:
            return math.nan, math.nan
        return self.sums[1] / self.n / self.variance**1.5, self.sums[2] / self.n / self.variance**2 - 3
