"""The distributions of the latent variable behind an ordinal response, accurate far into both tails."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy import special

from lineal.numerics.arrays import Array

FAR = 1e30  # This stands for an infinite limit. Unlike infinity, it gives zero when multiplied by zero.
_LARGEST_EXPONENT = 700.0


class Interval(NamedTuple):
    """The logarithm of an interval's probability, and its derivatives in the two limits.

    The curvatures are the second derivatives with their signs changed.
    """

    log_probability: Array
    lower_slope: Array
    upper_slope: Array
    lower_curvature: Array
    upper_curvature: Array
    crossed_curvature: Array


class Latent(ABC):
    """A continuous distribution, whose quantile function is the link."""

    @abstractmethod
    def quantile(self, probability: Array) -> Array: ...

    @abstractmethod
    def log_density(self, z: Array) -> Array: ...

    @abstractmethod
    def log_density_slope(self, z: Array) -> Array: ...

    @abstractmethod
    def log_density_curvature(self, z: Array) -> Array | float: ...

    @abstractmethod
    def log_probability(self, lower: Array, upper: Array) -> Array:
        """Return the logarithm of the probability between two limits, which is NaN if they are out of order."""

    def interval(self, lower: Array, upper: Array) -> Interval:
        log_probability = self.log_probability(lower, upper)
        lower_slope = -np.exp(self.log_density(lower) - log_probability)
        upper_slope = np.exp(self.log_density(upper) - log_probability)
        return Interval(
            log_probability,
            lower_slope,
            upper_slope,
            lower_slope * (lower_slope - self.log_density_slope(lower)),
            upper_slope * (upper_slope - self.log_density_slope(upper)),
            lower_slope * upper_slope,
        )


class Logistic(Latent):
    """An interval's probability is F(upper) (1 − F(lower)) (1 − exp(lower − upper)), in which nothing cancels."""

    def quantile(self, probability: Array) -> Array:
        return np.asarray(special.logit(probability))

    def log_density(self, z: Array) -> Array:
        return np.asarray(special.log_expit(z) + special.log_expit(-z))

    def log_density_slope(self, z: Array) -> Array:
        return np.asarray(-np.tanh(z / 2))

    def log_density_curvature(self, z: Array) -> Array:
        return np.asarray((np.tanh(z / 2) ** 2 - 1) / 2)

    def log_probability(self, lower: Array, upper: Array) -> Array:
        return np.asarray(special.log_expit(upper) + special.log_expit(-lower) + np.log(-np.expm1(lower - upper)))

    def interval(self, lower: Array, upper: Array) -> Interval:
        """This is the same as the general form, with a third of the exponentials and logarithms."""
        odds_below = np.exp(np.maximum(lower, -_LARGEST_EXPONENT / 4))
        odds_above = np.exp(-np.minimum(upper, _LARGEST_EXPONENT / 4))
        not_below = 1 / (1 + odds_below)
        not_above = 1 / (1 + odds_above)
        below = odds_below * not_below
        above = odds_above * not_above
        odds_ratio = odds_below * odds_above
        gap = 1 - odds_ratio
        probability = not_below * not_above * gap
        if not probability.min() > 1e-50 or gap.min() < 1e-4:
            return super().interval(lower, upper)
        closeness = odds_ratio / gap
        crossed = closeness / gap
        return Interval(
            np.log(probability),
            -below - closeness,
            above + closeness,
            below * not_below + crossed,
            above * not_above + crossed,
            -crossed,
        )


class Normal(Latent):
    def quantile(self, probability: Array) -> Array:
        return np.asarray(special.ndtri(probability))

    def log_density(self, z: Array) -> Array:
        return np.asarray(-(z * z + math.log(2 * math.pi)) / 2)

    def log_density_slope(self, z: Array) -> Array:
        return -z

    def log_density_curvature(self, z: Array) -> float:
        return -1.0

    def log_probability(self, lower: Array, upper: Array) -> Array:
        """An interval in the upper tail is reflected into the lower, where small probabilities keep their digits."""
        high = np.minimum(upper, -lower)
        low = np.minimum(lower, -upper)
        probability = special.ndtr(high) - special.ndtr(low)
        if probability.min(initial=1) > 1e-200:
            return np.asarray(np.log(probability))
        log_high = special.log_ndtr(high)
        return np.asarray(log_high + np.log(-np.expm1(special.log_ndtr(low) - log_high)))


class SmallestExtreme(Latent):
    """The distribution of the complementary log-log link, whose cumulative hazard is exp(z)."""

    def quantile(self, probability: Array) -> Array:
        return np.asarray(np.log(-np.log1p(-probability)))

    def log_density(self, z: Array) -> Array:
        return np.asarray(z - _hazard(z))

    def log_density_slope(self, z: Array) -> Array:
        return 1 - _hazard(z)

    def log_density_curvature(self, z: Array) -> Array:
        return -_hazard(z)

    def log_probability(self, lower: Array, upper: Array) -> Array:
        before = _hazard(lower)
        within = _hazard(upper) * -np.expm1(lower - upper)
        return np.asarray(np.log(-np.expm1(-within)) - before)


def _hazard(z: Array) -> Array:
    return np.asarray(np.exp(np.minimum(z, _LARGEST_EXPONENT)))


LATENTS: dict[str, Latent] = {"logit": Logistic(), "probit": Normal(), "cloglog": SmallestExtreme()}
