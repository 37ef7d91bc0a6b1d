"""Coefficients whose tests allow for an estimated covariance, by Satterthwaite's or Kenward and Roger's method."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from lineal.errors import LinealError
from lineal.models.core.estimates import Estimates
from lineal.models.core.joint_test import JointTest
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.kenward_roger import kenward_roger_reference
from lineal.numerics.distributions.satterthwaite import contrast_df
from lineal.options import chosen

DfMethod: TypeAlias = Literal["satterthwaite", "kenward-roger"]
DF_NAMES = {"satterthwaite": "Satterthwaite's", "kenward-roger": "Kenward and Roger's"}


def checked_df_method(df: DfMethod, method: str) -> DfMethod:
    """Return the option `df` in its usual spelling, if it suits the `method` of estimation."""
    df = chosen("df", df, get_args(DfMethod), {"kr": "kenward-roger", "kenward_roger": "kenward-roger"})
    if df == "kenward-roger" and method == "ML":
        raise LinealError("Kenward and Roger's correction is for REML. Leave out method='ML' or df=.")
    return df


@dataclass(frozen=True, eq=False)
class ContrastDf:
    """The df of any contrasts, from the `errors` of the covariance in the coordinates that `inverse` leads to."""

    errors: Array
    inverse: Array

    def __call__(self, contrasts: Array) -> Array:
        return contrast_df(self.errors, contrasts @ self.inverse)


class SatterthwaiteEstimates(Estimates):
    def joint(self, contrasts: Array, rhs: Array | float = 0.0) -> JointTest:
        """Test by F. As in lmerTest, its df combine those of the principal components of the contrasts."""
        test = super().joint(contrasts, rhs)
        if test.df < 2 or test.is_untestable:
            return test
        components = np.linalg.svd(contrasts @ self.root, full_matrices=False)[0][:, : test.df]
        return self.referred(test.chi_squared, components.T @ contrasts)


class KenwardRogerEstimates(Estimates):
    """`root` is that of the adjusted covariance."""

    def joint(self, contrasts: Array, rhs: Array | float = 0.0) -> JointTest:
        """Test by Kenward and Roger's scaled F."""
        assert isinstance(self.degrees, ContrastDf)
        contrasts, departures = self._orthonormal(contrasts, contrasts @ self.coef - rhs)
        if not len(contrasts):
            return JointTest(math.nan, 0, math.nan)
        spread = contrasts @ self.root
        chi_squared = float(departures @ np.linalg.solve(spread @ spread.T, departures))
        multiplier, df = kenward_roger_reference(self.degrees.errors, contrasts @ self.degrees.inverse)
        return JointTest(multiplier * chi_squared, len(contrasts), df)
