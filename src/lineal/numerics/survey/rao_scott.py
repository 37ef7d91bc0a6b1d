"""Pearson's statistic of a weighted table, corrected for the design (Rao and Scott, 1984).

Under the null hypothesis the statistic is a weighted sum of χ²(1) variables. The weights, called generalised design
effects, are the eigenvalues of a matrix Δ, and the correction needs only tr Δ and tr Δ².
"""

import math
from dataclasses import dataclass

import numpy as np

from lineal.numerics.arrays import Array

_SINGULAR = 1e-12
_NO_VARIANCE = 1e-10  # A mean design effect that is this small is only rounding.


@dataclass(frozen=True)
class Correction:
    """Pearson's statistic over `trace` is an F, on `df` and the design's df times that. Both may be NaN."""

    trace: float
    df: float

    @classmethod
    def of(cls, effects: Array) -> "Correction":
        trace = float(effects.trace())
        if not trace > _NO_VARIANCE * len(effects):
            return cls(math.nan, math.nan)
        return cls(trace, trace**2 / float(np.einsum("ij,ji->", effects, effects)))


def of_independence(shares: Array, covariance: Array, n: int) -> Correction:
    """Compare the covariance of the log-linear interactions with what a simple random sample of n would give.

    `shares` is the two-way table, and `covariance` is that of its cells in row order. An empty cell adds to neither.
    """
    rows, columns = (np.eye(size)[:, 1:] - 1 / size for size in shares.shape)
    interactions = np.kron(rows, columns)
    gradients = interactions * _reciprocals(shares.ravel())[:, None]
    simple = interactions.T @ gradients / n
    values = np.linalg.eigvalsh(simple)
    if values[0] <= _SINGULAR * values[-1]:
        return Correction(math.nan, math.nan)
    return Correction.of(np.linalg.solve(simple, gradients.T @ covariance @ gradients))


def of_fit(shares: Array, covariance: Array, n: int) -> Correction:
    """Compare the covariance of one variable's shares with what a simple random sample of n would give."""
    return Correction.of(n * covariance * _reciprocals(shares)[:, None])


def _reciprocals(shares: Array) -> Array:
    return np.divide(1, shares, out=np.zeros(len(shares)), where=shares > 0)
