"""The estimates and tests of a model of a survey sample, whose covariance and df come from its design."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lineal.data.sampling import Sampling, UnitTotals
from lineal.models.core.estimates import SINGULAR, Estimates
from lineal.models.core.joint_test import JointTest
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.sandwich import sums_by_cluster

if TYPE_CHECKING:
    from lineal.models.core.model import Model


@dataclass(frozen=True)
class WeightedFit:
    """The capability of a survey fit to give the fit inside it, whose likelihood and leverages ignore the design."""

    model: "Model"
    sampling: Sampling


@dataclass(frozen=True)
class _DesignDf:
    """Every single contrast has the design's degrees of freedom, though a joint test has fewer."""

    df: int

    def __call__(self, contrasts: Array) -> Array:
        return np.full(len(contrasts), float(self.df))


def wald_test(chi_squared: float, count: int, df: int, sampling: Sampling) -> JointTest:
    """Refer the Wald statistic of so many restrictions to F, where one restriction would have a t test on `df`.

    The adjusted test takes the statistic as Hotelling's T² on d degrees of freedom (Korn and Graubard, 1990), which
    leaves d − count + 1 in the denominator. The residual df have lost one for each coefficient already. To take those
    away twice would leave a test with no power, so there d is such that the denominator keeps the residual df.
    """
    if sampling.wald == "unadjusted":
        return JointTest(chi_squared, count, df)
    return JointTest.of_hotelling(chi_squared, count, df if sampling.df_rule == "design" else df + count - 1)


def score_test(scores: Array, df: int, sampling: Sampling) -> JointTest:
    """Test that some efficient scores, rows × restrictions, sum to zero (Rao, Scott and Skinner, 1998)."""
    root = sampling.root(lambda units, _: sums_by_cluster(units, np.ones(len(units)), scores)[1])
    _, errors, directions = np.linalg.svd(root)
    if errors[-1] <= SINGULAR * errors[0]:
        return wald_test(math.nan, len(errors), df, sampling)
    return wald_test(float(np.sum((directions @ scores.sum(axis=0) / errors) ** 2)), len(errors), df, sampling)


def coefficient_df(estimates: Estimates) -> int:
    """Return the degrees of freedom that every coefficient of a survey fit has."""
    return int(estimates.df(np.ones((1, len(estimates.coef))))[0])


@dataclass(frozen=True, eq=False, kw_only=True)
class _DesignBasedEstimates(Estimates):
    sampling: Sampling

    def referred(self, chi_squared: float, contrasts: Array) -> JointTest:
        return wald_test(chi_squared, len(contrasts), coefficient_df(self), self.sampling)


def design_based_estimates(
    classical: Estimates, sampling: Sampling, totals: UnitTotals, n_intercepts: int = 1
) -> Estimates:
    """Return the sandwich of Binder (1983), whose middle is the design's covariance of the summed scores.

    `sampling` is on the model's rows, and `totals` sums their scores in the basis that makes the information 1.
    """
    df = sampling.df_of_model(classical.rank - n_intercepts)
    root = classical.information.inverse @ sampling.root(totals).T
    return _DesignBasedEstimates(
        names=classical.names,
        coef=classical.coef,
        root=root,
        degrees=df if sampling.df_rule == "residual" else _DesignDf(df),
        model_information=classical.information,
        robust_method=sampling.method,
        failure=classical.failure,
        divergence=classical.divergence,
        doubts=classical.doubts,
        sampling=sampling,
    )
