"""How far some orthonormal contrasts are from having equal variances and no correlation."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.distributions.tails import chisq_p_value

_SINGULAR = 1e-20  # An eigenvalue that is this share of their mean is only rounding.


@dataclass(frozen=True)
class Sphericity:
    """The eigenvalues of the contrasts' residual covariance, over their mean, and its degrees of freedom."""

    eigenvalues: Array
    df_residual: int

    @classmethod
    def of_root(cls, root: Array, df_residual: int) -> Self:
        """Take a square or tall matrix whose cross-products are the residuals', with a column for each contrast."""
        eigenvalues = np.linalg.svdvals(root / np.abs(root).max()) ** 2
        return cls(eigenvalues / eigenvalues.mean(), df_residual)

    @property
    def greenhouse_geisser(self) -> float:
        """The sample's value of Box's ε, which is (Σλ)² / (q Σλ²) for q contrasts."""
        return float(1 / np.mean(self.eigenvalues**2))

    @property
    def huynh_feldt(self) -> float:
        """The ratio of unbiased estimates of the two parts of ε, with Lecoutre's correction for groups, up to 1."""
        count = len(self.eigenvalues)
        effective = count * self.greenhouse_geisser
        if self.df_residual == 1:  # The ratio is 0 / 0, and the lower bound is all that is known.
            return 1 / count
        numerator = (self.df_residual + 1) * effective - 2
        denominator = count * (self.df_residual - effective)
        return numerator / denominator if numerator < denominator else 1.0

    @property
    def log_w(self) -> float:
        """The logarithm of Mauchly's W. A singular covariance, as of too few subjects, has none."""
        if self.df_residual < len(self.eigenvalues) or self.eigenvalues.min() < _SINGULAR:
            return math.nan
        return min(float(np.log(self.eigenvalues).sum()), 0.0)

    @property
    def df(self) -> int:
        """The degrees of freedom of Mauchly's test."""
        count = len(self.eigenvalues)
        return count * (count + 1) // 2 - 1

    @property
    def _multiplier(self) -> float:
        """Bartlett's multiplier, which takes the first-order term out of the error of the χ² approximation."""
        q = len(self.eigenvalues)
        return self.df_residual - (2 * q * q + q + 2) / (6 * q)

    @property
    def chi_squared(self) -> float:
        return abs(self._multiplier * self.log_w)

    @property
    def p_value(self) -> float:
        """The p-value of Mauchly's test, by Box's series to its second order."""
        if math.isnan(self.log_w):
            return math.nan
        q = len(self.eigenvalues)
        weight = (q + 2) * (q - 1) * (q - 2) * (2 * q**3 + 6 * q**2 + 3 * q + 2) / (288 * (q * self._multiplier) ** 2)
        first = float(chisq_p_value(self.chi_squared, self.df))
        second = float(chisq_p_value(self.chi_squared, self.df + 4))
        return min(first + weight * (second - first), 1.0)
