"""This module estimates the tests of fit that incomplete data would have given had it been complete.

Missing values hide misfit, so indices from the usual test are too kind. Zhang and Savalei (2023) take the complete-data
discrepancy between the saturated model's estimates and the model's. If the model holds, the difference of those is R
times the mean score, where R = A⁻¹ − J (J'AJ)⁻¹ J' for the saturated model's information A and the Jacobian J. So the
statistic's mean is tr(C R B R), where B is the covariance of the scores and C is a complete row's information.
Under normality B is A.
"""

from typing import NamedTuple

import numpy as np

from lineal.models.sem.baseline import FitTest, baseline_blocks, baseline_df
from lineal.models.sem.likelihood_estimator import MaximumLikelihood
from lineal.numerics.arrays import Array
from lineal.numerics.sem.constrained import restricted_inverse
from lineal.numerics.sem.discrepancy import inverse_information
from lineal.numerics.sem.normal_likelihood import moment_information
from lineal.numerics.sem.path_model import moment_pairs
from lineal.numerics.sem.saturated import Saturated


class _Weights(NamedTuple):
    """These are one group's A, B, C and B A⁻¹ C, with the trace of C A⁻¹ B A⁻¹, over the moments that are modelled."""

    information: Array
    scores: Array
    complete: Array
    crossed: Array
    whole: float

    @classmethod
    def of(cls, moments: Saturated, is_modelled: Array, of_predictors: Array, *, is_robust: bool) -> "_Weights":
        among = np.ix_(is_modelled, is_modelled)
        information = moments.information[among]
        scores = moments.score_products[among] if is_robust else information
        # As in lavaan, the predictors' own moments have no weight, even where they are modelled.
        weights = moment_information(inverse_information(moments.covariance))
        complete = np.where(of_predictors | of_predictors[:, None], 0, weights)[among]
        inverse = inverse_information(information)
        crossed = scores @ inverse @ complete
        return cls(information, scores, complete, crossed, float(np.sum(inverse * crossed)))

    @property
    def matrices(self) -> tuple[Array, ...]:
        return self.information, self.scores, self.complete, (self.crossed + self.crossed.T) / 2


def _fitted_part(
    information: Array, scores: Array, complete: Array, crossed: Array, *, tangents: Array | None = None
) -> float:
    """Return what fitting takes from the statistic's mean, given the four matrices between J' and J."""
    bread = restricted_inverse(information, tangents)
    return float(2 * np.sum(bread * crossed) - np.sum((bread @ scores) * (complete @ bread)))


def tests_as_if_complete(estimator: MaximumLikelihood) -> tuple[FitTest, FitTest]:
    """Return the model's test and the baseline's."""
    p = estimator.models[0].n_observed
    blocks = baseline_blocks(estimator)
    is_modelled = ~_is_within([estimator.models[0].exogenous], p)
    of_predictors = _is_within([slice(len(estimator.structure.roles.outcomes), None)], p)
    in_baseline = _is_within(blocks, p)[is_modelled]
    projected = []
    whole = 0.0
    baseline_statistic = 0.0
    baseline_fitted = 0.0
    for group, (point, entries) in zip(estimator.sample.groups, estimator.point.with_entries(), strict=True):
        weights = _Weights.of(group.moments, is_modelled, of_predictors, is_robust=estimator.is_robust)
        whole += weights.whole
        jacobian = point.directions(entries).jacobian()[:, is_modelled]
        projected.append([jacobian.mT @ matrix @ jacobian for matrix in weights.matrices])
        baseline_fitted += _fitted_part(*(matrix[np.ix_(in_baseline, in_baseline)] for matrix in weights.matrices))
        baseline_statistic += group.n * _baseline_discrepancy(group.moments, blocks)

    summed = [estimator.point.summed(each)[0] for each in zip(*projected, strict=True)]
    fitted = _fitted_part(*summed, tangents=estimator.tangents)
    statistic = estimator.sample.n * float(estimator.as_if_complete.at(estimator.theta[None]).value[0])
    baseline = FitTest(baseline_statistic, baseline_df(estimator), whole - baseline_fitted)
    return FitTest(statistic, estimator.df, whole - fitted), baseline


def _baseline_discrepancy(moments: Saturated, blocks: list[slice]) -> float:
    """Return the complete-data discrepancy of the baseline model, whose blocks are each fitted to their own values."""
    total = -np.linalg.slogdet(moments.covariance).logabsdet - len(moments.means)
    for block in blocks:
        fitted, _ = moments.of_variables(block)
        gap = moments.means[block] - fitted.means
        scatter = moments.covariance[block, block] + np.outer(gap, gap)
        total += np.linalg.slogdet(fitted.covariance).logabsdet + np.sum(
            inverse_information(fitted.covariance) * scatter
        )
    return float(total)


def _is_within(blocks: list[slice], n_observed: int) -> Array:
    """Say which of the `moment_pairs` are the means of some sets of variables, or covariances within a set."""
    is_within = np.zeros((n_observed + 1, n_observed + 1), bool)
    for block in blocks:
        members = np.arange(n_observed)[block]
        is_within[np.ix_(members, members)] = True
        is_within[-1, members] = True
    return np.asarray(is_within[moment_pairs(n_observed)])
