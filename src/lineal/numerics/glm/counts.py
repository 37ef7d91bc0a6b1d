"""The fitted distributions of counts, and the test that they leave too few zeros."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from lineal.numerics.arrays import TINY, Array, weighted_sum
from lineal.numerics.glm.links import LINKS
from lineal.numerics.glm.losses import NegativeBinomialLosses

_MOST_BINS = 30
_BINNED = 0.995  # A few huge counts must not squeeze all the others into one bin.
_MOST_MEANS = 5_000
_LEAST_MEAN = 1e-10
_MEAN_RESOLUTION = 1e-3
_LEAST_VARIANCE = 1e-6  # If the estimates leave this share of the variance, they fix the number of zeros.


def count_losses(y: Array, alpha: float) -> NegativeBinomialLosses:
    """Return the losses of counts whose variance is μ + αμ². They are Poisson's at α = 0."""
    return NegativeBinomialLosses(y, None, LINKS["log"], np.sqrt([alpha]))


@dataclass(frozen=True, eq=False)
class Counts:
    """Observed counts, each with its fitted distribution. A model of counts offers this as a capability.

    Attributes:
        y: The counts.
        weights: The number of cases that each row stands for.
        means: Each row's mean μ, if it is not a structural zero.
        alpha: The variance is then μ + αμ².
        structural: Each row's probability of being a structural zero.
    """

    y: Array
    weights: Array
    means: Array
    alpha: float
    structural: Array | float = 0.0

    def frequencies(self, highs: Array) -> tuple[Array, Array]:
        """Return the observed and the expected numbers of cases in bins from 0, given each bin's highest count."""
        observed = np.bincount(highs.searchsorted(self.y), self.weights, len(highs) + 1)[:-1]
        weights = self.weights * (1 - self.structural)
        means = self.means
        if len(means) > _MOST_MEANS:  # Rows whose means are all but equal are taken together.
            groups = np.round(np.log(np.maximum(means, _LEAST_MEAN) / _LEAST_MEAN) / _MEAN_RESOLUTION).astype(np.intp)
            totals = np.bincount(groups, weights)
            means = np.bincount(groups, weights * means)[totals > 0] / totals[totals > 0]
            weights = totals[totals > 0]
        if self.alpha:
            at_most = special.betainc(1 / self.alpha, highs[:, None] + 1, 1 / (1 + self.alpha * means))
        else:
            at_most = special.pdtr(highs[:, None], means)
        expected = np.maximum(np.diff(at_most @ weights, prepend=0), 0)
        expected[0] += np.sum(self.weights * self.structural)
        return observed, expected

    @property
    def overall_means(self) -> Array:
        return np.asarray((1 - self.structural) * self.means)

    @property
    def variances(self) -> Array:
        return np.asarray(self.overall_means * (1 + self.means * (self.alpha + self.structural)))

    @property
    def zero_chances(self) -> Array:
        """Each row's probability of a zero of either kind."""
        log_chances = -np.log1p(self.alpha * self.means) / self.alpha if self.alpha else -self.means
        return np.asarray(self.structural + (1 - self.structural) * np.exp(log_chances))

    @property
    def pearson(self) -> Array:
        return np.asarray((self.y - self.overall_means) * np.sqrt(self.weights / np.maximum(self.variances, TINY)))

    @property
    def bins(self) -> Array:
        """The highest count of each bin. Zero has its own, and large counts share theirs."""
        largest = max(float(np.quantile(self.y[self.weights > 0], _BINNED, method="higher")), 1)
        width = math.ceil(largest / _MOST_BINS)
        return np.arange(0, largest + width, width)


class ZeroCount(NamedTuple):
    """The numbers of zeros that were observed and expected, and the chance of so many."""

    observed: float
    expected: float
    p_value: float


def excess_zeros(counts: Counts, on_basis: Callable[[Array], Array]) -> ZeroCount:
    """Test the number of zeros of a fit without inflation, allowing for what the estimates have taken from it.

    `on_basis` multiplies a value for each row by columns that span the derivatives of log μ in the coefficients, and
    have an information of 1. The excess is referred to a Poisson count of its variance, as is exact if zeros are rare.
    """
    weights = counts.weights
    at_zero = count_losses(np.zeros(len(weights)), counts.alpha)
    losses = at_zero.derivatives(np.log(counts.means))
    chances = np.exp(-losses.value)
    observed = float(weights[counts.y == 0].sum())
    expected = weighted_sum(weights, chances)
    excess = observed - expected
    whole = weighted_sum(weights, chances * (1 - chances))
    variance = whole - float(np.sum(on_basis(weights * chances * losses.first) ** 2))
    if counts.alpha:  # The score in α is zero if θ was estimated. Taking it out also serves if θ was given.
        slopes, _, curvatures = count_losses(counts.y, counts.alpha).in_alpha(counts.means)
        information = weighted_sum(weights, curvatures)
        covariance = weighted_sum(weights, chances * at_zero.in_alpha(counts.means)[0])
        if information > 0:
            excess -= covariance / information * weighted_sum(weights, slopes)
            variance -= covariance**2 / information
    if variance <= _LEAST_VARIANCE * whole:
        is_impossible = observed > 0 and not expected
        return ZeroCount(observed, expected, 0.0 if is_impossible else math.nan)
    as_count = variance + excess
    return ZeroCount(observed, expected, float(special.gammainc(as_count, variance)) if as_count > 0 else 1.0)
