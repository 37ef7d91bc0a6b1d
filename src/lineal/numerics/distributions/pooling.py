"""Rubin's (1987) rules, which combine the estimates from several imputations, and their degrees of freedom."""

import math
from dataclasses import dataclass

import numpy as np

from lineal.numerics.arrays import Array


@dataclass(frozen=True)
class Pooled:
    """Some quantities, each pooled on its own.

    Attributes:
        estimate: The mean of the imputations' estimates.
        within: The mean of their squared standard errors.
        between: The variance of their estimates, times 1 + 1/m as there are only m of them.
        complete_df: The degrees of freedom that there would be if no value were missing.
        m: The number of imputations.
    """

    estimate: Array
    within: Array
    between: Array
    complete_df: Array | float
    m: int

    @classmethod
    def of(cls, estimates: Array, errors: Array, complete_df: Array | float) -> "Pooled":
        """Pool estimates and standard errors whose first axis is the imputations."""
        m = len(estimates)
        between = (1 + 1 / m) * np.var(estimates, axis=0, ddof=1)
        return cls(np.mean(estimates, axis=0), np.mean(np.square(errors), axis=0), between, complete_df, m)

    @property
    def error(self) -> Array:
        return np.asarray(np.sqrt(self.within + self.between))

    @property
    def _missing_share(self) -> Array:
        """The share of the total variance that is due to the missing values, λ."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(self.between / (self.within + self.between))

    @property
    def df(self) -> Array:
        """Barnard and Rubin's (1999) degrees of freedom, which never exceed those of complete data."""
        share = self._missing_share
        with np.errstate(divide="ignore"):
            return np.asarray(1 / (share**2 / (self.m - 1) + 1 / (_observed_df(self.complete_df) * (1 - share))))

    @property
    def fmi(self) -> Array:
        """The fraction of the information about each quantity that is missing."""
        share = self._missing_share
        with np.errstate(invalid="ignore"):
            return np.asarray(share + (1 - share) * 2 / (self.df + 3))


def _observed_df(complete_df: Array | float) -> Array:
    """Return ν(ν + 1) / (ν + 3), in a form that holds for an infinite ν too."""
    return np.asarray(complete_df * (1 - 2 / (np.asarray(complete_df) + 3)))


def joint_df(increase: float, count: int, m: int, complete_df: float) -> float:
    """Return the denominator df of the D1 test of `count` restrictions, given their mean relative variance increase.

    They are Reiter's (2007). His series needs more than 4 degrees of freedom between the imputations, and enough
    within them. Otherwise those of Li, Raghunathan and Rubin (1991) are limited in the way of Barnard and Rubin, whose
    own are used for one restriction, so that its F test is its t test.
    """
    t = count * (m - 1)
    observed = float(_observed_df(complete_df))
    if count > 1 and t > 4 and math.isfinite(observed):
        a = increase * t / (t - 2)
        first = observed - 2 * (1 + a)
        second = observed - 4 * (1 + a)
        if second > 0:
            terms = first / ((1 + a) ** 2 * second) + 8 * first / ((1 + a) * second**2) + 4 / ((1 + a) * second)
            terms += 4 / (second * first) + 16 * first / second**3 + 8 / second**2
            return 4 + 1 / (1 / second + a**2 * terms / (t - 4))
    if not increase:
        return observed
    if count > 1 and t > 4:
        large_sample = 4 + (t - 4) * (1 + (1 - 2 / t) / increase) ** 2
    else:
        large_sample = t * (1 + 1 / count) * (1 + 1 / increase) ** 2 / 2
    return 1 / (1 / large_sample + (1 + increase) / observed)


def pooled_r_squared(shares: Array) -> float:
    """Average R² on Fisher's z scale of its root (Harel, 2009), or plainly if any, being adjusted, has no root."""
    if not ((shares >= 0) & (shares < 1)).all():
        return float(shares.mean())
    return float(np.tanh(np.arctanh(np.sqrt(shares)).mean()) ** 2)
