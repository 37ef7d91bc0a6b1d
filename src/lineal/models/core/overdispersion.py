"""Pearson's test of overdispersion. A model offers it as a capability if its df are not the residual ones."""

from dataclasses import dataclass

from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import chisq_p_value


@dataclass(frozen=True)
class Overdispersion:
    """The test that counts vary about their means by no more than their family allows.

    Attributes:
        statistic: The sum of the squared Pearson residuals.
        df: The number of rows, less what the coefficients and any shrunken random effects use of them. Counting only
            the parameters would hide overdispersion wherever the groups are small.
    """

    statistic: float
    df: float

    @classmethod
    def of(cls, pearson: Array, df: float) -> "Overdispersion":
        return cls(float(pearson @ pearson), df)

    @property
    def ratio(self) -> float:
        """About 1 if the family is right, and greater under overdispersion."""
        return self.statistic / self.df

    @property
    def p_value(self) -> float:
        return float(chisq_p_value(self.statistic, self.df))
