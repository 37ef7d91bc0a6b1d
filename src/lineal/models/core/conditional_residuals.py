"""Capabilities of a generalised model whose rows are independent only given their groups' effects."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from lineal.numerics.arrays import Array
from lineal.numerics.glm.families import Family


@dataclass(frozen=True, eq=False)
class ConditionalResiduals:
    """The fitted rows about the means of their own groups.

    Attributes:
        family: The response's distribution, at the estimate of any θ.
        response: The response, which for a binomial is the share of the trials.
        case_weights: The prior weights, which for a binomial include the trials.
        eta: The linear predictor, with the offset and the random effects.
        means: The fitted means.
    """

    family: Family
    response: Array
    case_weights: Array
    eta: Array
    means: Array

    @cached_property
    def pearson(self) -> Array:
        """The Pearson residuals, at a dispersion of 1."""
        return np.asarray((self.response - self.means) * np.sqrt(self.case_weights / self.family.variance(self.means)))

    @cached_property
    def deviance(self) -> Array:
        """The deviance residuals, at a dispersion of 1."""
        return self.family.deviance_residuals(self.response, self.means, self.case_weights)


@dataclass(frozen=True)
class Overdispersion:
    """Pearson's test that counts vary about their groups' means by no more than their family allows.

    Attributes:
        statistic: The sum of the squared Pearson residuals.
        df: The number of rows, less what the coefficients and the shrunken random effects use of them. Counting only
            the parameters would hide overdispersion wherever the groups are small.
    """

    statistic: float
    df: float

    @property
    def ratio(self) -> float:
        """About 1 if the family is right, and greater under overdispersion."""
        return self.statistic / self.df

    @property
    def p_value(self) -> float:
        return float(special.chdtrc(self.df, self.statistic))
