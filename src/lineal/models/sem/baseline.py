"""This module tests a fit by maximum likelihood and its baseline model against the saturated model.

In the baseline model, the outcomes covary neither with each other nor with the predictors. It is therefore a product
of saturated models: one for each outcome, and one for all the predictors.
"""

import math
from typing import NamedTuple

import numpy as np

from lineal.models.sem.likelihood_estimator import MaximumLikelihood
from lineal.numerics.arrays import Array
from lineal.numerics.sem.discrepancy import inverse_information
from lineal.numerics.sem.minimise import minimise
from lineal.numerics.sem.normal_likelihood import moment_information
from lineal.numerics.sem.path_model import moment_pairs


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


def _blocks(estimator: MaximumLikelihood) -> list[slice]:
    """Return the sets of variables that the baseline model keeps independent."""
    p = len(estimator.structure.roles.outcomes)
    predictors = [slice(p, None)] if p < estimator.models[0].n_observed else []
    return [slice(j, j + 1) for j in range(p)] + predictors


def _baseline_df(estimator: MaximumLikelihood) -> int:
    p = len(estimator.structure.roles.outcomes)
    return len(estimator.models) * (p * (p - 1) // 2 + p * (estimator.models[0].n_observed - p))


def baseline_test(estimator: MaximumLikelihood) -> FitTest:
    """Return the baseline model's test, with its expected value if the estimator is robust."""
    statistic = 0.0
    expected = 0.0 if estimator.is_robust else math.nan
    for position, group in enumerate(estimator.sample.groups):
        parts = [group.moments.of_variables(block) for block in _blocks(estimator)]
        statistic += group.n * (sum(share * part.log_determinant for part, share in parts) - group.moments.log_determinant)
        if estimator.method == "MLR":
            expected += group.moments.effective_parameters(with_means=estimator.has_means)
            expected -= sum(part.effective_parameters(with_means=estimator.has_means) for part, _ in parts)
        elif estimator.method == "MLM":
            expected += _satorra_bentler_trace(estimator.centred[position], estimator.models[0].n_dependent)
    return FitTest(statistic, _baseline_df(estimator), expected)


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


def tests_as_if_complete(estimator: MaximumLikelihood) -> tuple[FitTest, FitTest]:
    """Return the model's test and the baseline's on the estimated moments, as if those were of complete rows.

    Missing values hide misfit, so indices from the usual test are too kind. These estimate what complete data would
    give (Zhang and Savalei, 2023). Each statistic's mean is the trace of UΓ, with the Γ of the incomplete data.
    """
    found = minimise(estimator.as_if_complete, estimator.theta[None])
    point = estimator.as_if_complete.at(found.theta)
    groups = estimator.sample.groups
    x = estimator.models[0].exogenous
    informations, meats = [], []
    whole = 0.0
    baseline_statistic = 0.0
    baseline_expected = 0.0
    for group, (part, entries) in zip(groups, point.with_entries(), strict=True):
        covariance = group.moments.covariance
        weights = moment_information(inverse_information(covariance))
        spread = weights @ group.moments.sandwich
        meat = spread @ weights

        def explained(columns: Array, weights: Array = weights, meat: Array = meat) -> float:
            """Return the part of the trace that goes to some of the moments, if those are free."""
            among = np.ix_(columns, columns)
            return float(np.sum(inverse_information(weights[among]) * meat[among]))

        jacobian = part.directions(entries).jacobian()
        informations.append(jacobian.mT @ weights @ jacobian)
        meats.append(jacobian.mT @ meat @ jacobian)
        whole += np.trace(spread) - explained(_moments_within([x], len(covariance)))
        blocks = _blocks(estimator)
        baseline_expected += np.trace(spread) - explained(_moments_within(blocks, len(covariance)))
        of_blocks = sum(np.linalg.slogdet(covariance[block, block]).logabsdet for block in blocks)
        baseline_statistic += group.n * (of_blocks - np.linalg.slogdet(covariance).logabsdet)

    expected = whole - np.sum(inverse_information(point.summed(informations)) * point.summed(meats))
    statistic = estimator.sample.n * found.values[0] if found.converged[0] else math.nan
    baseline = FitTest(baseline_statistic, _baseline_df(estimator), baseline_expected)
    return FitTest(statistic, estimator.df, float(expected)), baseline


def _moments_within(blocks: list[slice], n_observed: int) -> Array:
    """Return the positions among the `moment_pairs` of the means and the covariances within some sets of variables."""
    is_within = np.zeros((n_observed + 1, n_observed + 1), bool)
    for block in blocks:
        members = np.arange(n_observed)[block]
        is_within[np.ix_(members, members)] = True
        is_within[-1, members] = True
    return np.flatnonzero(is_within[moment_pairs(n_observed)])
