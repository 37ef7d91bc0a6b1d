"""The estimates of a model of a survey sample, whose covariance and degrees of freedom come from its design."""

from dataclasses import dataclass, replace

import numpy as np

from lineal.data.sampling import Sampling, UnitTotals
from lineal.models.core.estimates import Estimates
from lineal.models.core.joint_test import JointTest
from lineal.numerics.arrays import Array


@dataclass(frozen=True)
class _DesignDf:
    """Every single contrast has the design's degrees of freedom, though a joint test has fewer."""

    df: int

    def __call__(self, contrasts: Array) -> Array:
        return np.full(len(contrasts), float(self.df))


class _AdjustedWaldEstimates(Estimates):
    def referred(self, chi_squared: float, contrasts: Array) -> JointTest:
        """The Wald statistic is taken as Hotelling's T² on the design's df (Korn and Graubard, 1990)."""
        assert isinstance(self.degrees, _DesignDf)
        return JointTest.of_hotelling(chi_squared, len(contrasts), self.degrees.df)


def design_based_estimates(
    classical: Estimates, sampling: Sampling, totals: UnitTotals, n_intercepts: int = 1
) -> Estimates:
    """Return the sandwich of Binder (1983), whose middle is the design's covariance of the summed scores.

    `sampling` is on the model's rows, and `totals` sums their scores in the basis that makes the information 1.
    """
    df = sampling.df_of_model(classical.rank - n_intercepts)
    root = classical.information.inverse @ sampling.root(totals).T
    estimates = replace(classical, root=root, degrees=df, robust_method=sampling.method)
    if sampling.df_rule == "residual":
        return estimates
    return _AdjustedWaldEstimates(
        classical.names, classical.coef, root, _DesignDf(df), classical.information, estimates.robust_method
    )
