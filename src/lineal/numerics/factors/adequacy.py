"""This module measures whether correlations suit a factor analysis, and how well some factors account for them."""

import math
from typing import NamedTuple

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import chisq_p_value


class ChiSquared(NamedTuple):
    """A likelihood-ratio test, whose statistic is a discrepancy times Bartlett's multiplier."""

    discrepancy: float
    multiplier: float
    df: int

    @property
    def statistic(self) -> float:
        return self.discrepancy * self.multiplier if self.multiplier > 0 else math.nan

    @property
    def p_value(self) -> float:
        return float(chisq_p_value(self.statistic, self.df))


def sampling_adequacy(correlations: Array) -> tuple[float, Array]:
    """Return the Kaiser-Meyer-Olkin measure, and each item's own: squared correlations against squared partial ones."""
    precision = np.linalg.inv(correlations)
    scales = np.sqrt(precision.diagonal())
    pairs = ~np.eye(len(correlations), dtype=bool)
    plain = (correlations**2).sum(axis=0, where=pairs)
    partial = ((precision / np.outer(scales, scales)) ** 2).sum(axis=0, where=pairs)
    with np.errstate(invalid="ignore"):  # An item that correlates with nothing has no measure.
        return float(plain.sum() / (plain + partial).sum()), plain / (plain + partial)


def model_df(items: int, factors: int) -> int:
    """Return the number of correlations less the number of loadings that rotation does not leave open."""
    return ((items - factors) ** 2 - items - factors) // 2


def most_factors(items: int) -> int:
    """Return the most factors that the correlations of so many items can identify."""
    return max(factors for factors in range(items) if model_df(items, factors) >= 0)


def likelihood_ratio(correlations: Array, implied: Array, n: int, factors: int) -> ChiSquared:
    """Test the correlations that some factors imply. With none, this is Bartlett's test of sphericity."""
    items = len(correlations)
    ratio = np.linalg.solve(implied, correlations)
    discrepancy = max(0.0, float(np.trace(ratio) - np.linalg.slogdet(ratio)[1] - items))
    return ChiSquared(discrepancy, n - 1 - (2 * items + 5) / 6 - 2 * factors / 3, model_df(items, factors))


def tucker_lewis(test: ChiSquared, null: ChiSquared) -> float:
    """Return Tucker and Lewis's (1973) index, in which both discrepancies have the model's multiplier."""
    null_ratio = null.discrepancy * test.multiplier / null.df
    if test.df == 0 or not null_ratio > 1:
        return math.nan
    return (null_ratio - test.statistic / test.df) / (null_ratio - 1)


def root_mean_square_residual(correlations: Array, implied: Array) -> float:
    pairs = np.triu_indices(len(correlations), 1)
    return float(np.sqrt(np.mean((correlations - implied)[pairs] ** 2)))
