"""This module tests a fit by maximum likelihood and its baseline model against the saturated model.

In the baseline model, the outcomes covary neither with each other nor with the predictors. It is therefore a product
of saturated models: one for each outcome, and one for all the predictors.
"""

import math
from typing import NamedTuple

import numpy as np

from lineal.models.sem.likelihood_estimator import MaximumLikelihood
from lineal.numerics.arrays import Array


class FitTest(NamedTuple):
    """This is a chi-squared test against the saturated model. `expected` is the statistic's mean if the model holds."""

    statistic: float
    df: int
    expected: float = math.nan

    @property
    def scaled(self) -> "FitTest":
        """Give the statistic the mean of a chi-squared on its degrees of freedom (Satorra and Bentler, 1994)."""
        if self.df == 0:
            return FitTest(0.0, 0)
        return FitTest(self.statistic * self.df / self.expected if self.expected > 0 else math.nan, self.df)


def baseline_blocks(estimator: MaximumLikelihood) -> list[slice]:
    """Return the sets of variables that the baseline model keeps independent."""
    p = len(estimator.structure.roles.outcomes)
    predictors = [slice(p, None)] if p < estimator.models[0].n_observed else []
    return [slice(j, j + 1) for j in range(p)] + predictors


def baseline_df(estimator: MaximumLikelihood) -> int:
    p = len(estimator.structure.roles.outcomes)
    return len(estimator.models) * (p * (p - 1) // 2 + p * (estimator.models[0].n_observed - p))


def baseline_test(estimator: MaximumLikelihood) -> FitTest:
    """Return the baseline model's test, with its expected value if the estimator is robust."""
    statistic = 0.0
    expected = 0.0 if estimator.is_robust else math.nan
    for position, group in enumerate(estimator.sample.groups):
        parts = [group.moments.of_variables(block) for block in baseline_blocks(estimator)]
        statistic += group.n * (
            sum(share * part.log_determinant for part, share in parts) - group.moments.log_determinant
        )
        if estimator.method == "MLR":
            expected += group.moments.effective_parameters(with_means=estimator.has_means)
            expected -= sum(part.effective_parameters(with_means=estimator.has_means) for part, _ in parts)
        elif estimator.method == "MLM":
            expected += _satorra_bentler_trace(estimator.centred[position], estimator.models[0].n_dependent)
    return FitTest(statistic, baseline_df(estimator), expected)


def _satorra_bentler_trace(centred: Array, p: int) -> float:
    """Return the mean of one group's statistic, the trace of UΓ. The first `p` columns are the dependent variables.

    The baseline is whitened by standardising the dependent variables and decorrelating the exogenous ones. The trace
    is then the summed variance of the products whose means it fixes at zero. As in the model's own Γ, what the
    exogenous variables predict is taken out of each product.
    """
    n = len(centred)
    standardised = (centred / centred.std(axis=0)).T
    dependent = standardised[:p]
    exogenous = math.sqrt(n) * np.linalg.qr(standardised[p:].T)[0].T
    predicted = (dependent @ exogenous.T / n) @ exogenous

    # A residual is orthogonal to the exogenous variables, so its products with them have the mean zero.
    with_exogenous = ((dependent - predicted) ** 2).sum(axis=0) @ (exogenous**2).sum(axis=0) / n

    def mean_products(variables: Array) -> Array:
        return np.asarray(variables @ variables.T / n)

    means = mean_products(dependent) - mean_products(predicted)
    mean_squares = mean_products(dependent**2) - 2 * mean_products(dependent * predicted) + mean_products(predicted**2)
    with_each_other = np.triu(mean_squares - means**2, 1).sum()
    return float(with_exogenous + with_each_other)
