"""The estimates of one linear mixed model for many responses, as a simulation needs them."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from lineal.models.core.estimates import Estimates
from lineal.models.core.information import Information
from lineal.models.core.observed import with_responses
from lineal.models.core.problem import LoadedProblem
from lineal.models.core.small_sample import SatterthwaiteEstimates
from lineal.models.mixed.lmer_summary import GroupSummary
from lineal.numerics.arrays import Array
from lineal.numerics.distributions.satterthwaite import contrast_df
from lineal.numerics.mixed.deviance import Criterion
from lineal.numerics.mixed.many_responses import interior_minima
from lineal.numerics.mixed.small_sample import errors_from_slopes


def batch_estimates(
    problem: LoadedProblem, summary: GroupSummary, criterion: Criterion, responses: Array, start: Array
) -> Iterator[Estimates | None]:
    """Yield the estimates for each row of `responses`, with Satterthwaite's df, or None if it needs its own fit."""
    structure = criterion.structure
    weights = np.ones(problem.n_rows) if problem.weights is None else problem.weights.astype(float)
    basis = with_responses(problem).multiplier(summary.basis, summary.solution.summary.shift)(
        slice(0, problem.n_rows), None
    )[:-1]
    if problem.offset is not None:
        responses = responses - problem.offset
    effects = responses @ (basis * weights).T
    residuals = responses - effects @ basis
    lengths = np.sqrt(residuals**2 @ weights)
    (on_residuals,) = structure.split(structure.transposed_times(residuals / lengths[:, None], weights))
    minima = interior_minima(criterion, on_residuals.transpose(2, 0, 1), start)

    ordinary = Information.of_solution(summary.solution).inverse
    for minimum, effect, length in zip(minima, effects, lengths, strict=True):
        if minimum is None:
            yield None
            continue
        inverse = ordinary @ minimum.whitener[:-1, :-1]
        coef = ordinary @ effect + length * inverse @ minimum.lower[-1, :-1]
        sigma = length * minimum.lower[-1, -1] / math.sqrt(criterion.df)
        errors = errors_from_slopes(minimum.slopes, minimum.hessian, criterion.df)
        yield SatterthwaiteEstimates(problem.design.names, coef, sigma * inverse, partial(_df, errors, inverse))


def _df(errors: Array, inverse: Array, contrasts: Array) -> Array:
    return contrast_df(errors, contrasts @ inverse)
