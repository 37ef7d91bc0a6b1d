"""The result of testing several restrictions together."""

import math
from dataclasses import dataclass, replace
from typing import Self

from lineal.display import apa
from lineal.numerics.distributions.tails import chisq_p_value, f_p_value
from lineal.prose import Text


@dataclass(frozen=True)
class JointTest:
    """An F test, or a chi-squared test if `df_residual` is infinite.

    Attributes:
        chi_squared: The statistic on the chi-squared scale, which is F times `df`. It is NaN if there is no test.
        df: The number of independent restrictions, which a correction for sphericity makes fractional.
        df_residual: The denominator's degrees of freedom.
        method: A word that goes before the symbol, such as "Wald".
    """

    chi_squared: float
    df: float
    df_residual: float
    method: str = ""

    @classmethod
    def of_hotelling(cls, t_squared: float, count: int, df: float) -> Self:
        """Return the F test of so many restrictions, whose covariance is estimated on `df` degrees of freedom."""
        df_residual = df - count + 1
        if not df_residual > 0:
            return cls(math.nan, count, math.nan)
        return cls(t_squared * df_residual / df, count, df_residual)

    @property
    def symbol(self) -> str:
        return "χ²" if self.df_residual == math.inf else "F"

    @property
    def statistic(self) -> float:
        if not self.df:
            return math.nan
        if self.df_residual == math.inf:
            return self.chi_squared
        return self.chi_squared / self.df

    @property
    def p_value(self) -> float:
        if self.df_residual == math.inf:
            return float(chisq_p_value(self.statistic, self.df))
        return float(f_p_value(self.statistic, self.df, self.df_residual))

    @property
    def is_untestable(self) -> bool:
        """Whether there are restrictions to test, but no statistic for them."""
        return self.df > 0 and math.isnan(self.chi_squared)

    @property
    def partial_eta_squared(self) -> float:
        """The partial η² of a least-squares fit that has this F test."""
        return self.chi_squared / (self.chi_squared + self.df_residual)

    def as_chi_squared(self) -> Self:
        return replace(self, df_residual=math.inf)

    def apa(self) -> Text:
        name = f"{self.method} {self.symbol}".strip()
        return apa.test(name, self.statistic, self.p_value, self.df, self.df_residual)
