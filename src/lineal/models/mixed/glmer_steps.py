"""The steps and the guards that every family of `glmer` shares on its way to a maximum."""

import math

import numpy as np

from lineal.errors import LinealError
from lineal.models.core.problem import LoadedProblem
from lineal.models.mixed.glmer_settings import MOST_NODES, integration_method
from lineal.models.mixed.random_part import RandomPart
from lineal.numerics.arrays import Array, weighted_sum
from lineal.numerics.glm.losses import Losses
from lineal.numerics.mixed.factor import CrossProducts
from lineal.numerics.mixed.laplace import FixedPart, LaplacePoint, MarginalDeviance
from lineal.numerics.mixed.laplace_search import coordinate_covariance_root
from lineal.numerics.mixed.optimiser import Optimum
from lineal.numerics.mixed.quadrature import Quadrature

SEPARATED = 1e-7  # Along a direction whose rows have a mean working weight below this, the likelihood has no maximum.
_NEARLY_SEPARATED = 2.5  # Random effects this many times as wide as the latent error leave few outcomes in doubt.
_CLOSE_ENOUGH = 0.1  # An approximation that is this near the true deviance is not warned of.
# A binary or ordinal outcome is cut from a latent variable, whose error is logistic, normal or Gumbel.
LATENT_VARIANCES = {"logit": math.pi**2 / 3, "probit": 1.0, "cloglog": math.pi**2 / 6}


def refuse_quadrature(part: RandomPart, n_nodes: int) -> None:
    if n_nodes > 1 and part.structure.size > part.structure.groupings[0].n_groups:
        raise LinealError(
            "quadrature= needs one grouping with one random effect, such as (1 | group). Leave it out to use "
            "Laplace's approximation."
        )


def refuse_constant_groups(problem: LoadedProblem, part: RandomPart, outcomes: Array, weights: Array) -> None:
    """If no group has two outcomes, the likelihood rises for ever with the variance, though Laplace's does not.

    The outcomes and their weights may run through the rows several times.
    """
    for design, grouping in zip(part.designs, part.structure.groupings, strict=True):
        codes = np.resize(grouping.codes, len(outcomes))[weights > 0]
        seen = outcomes[weights > 0]
        one_of_each = np.zeros(grouping.n_groups, outcomes.dtype)
        one_of_each[codes] = seen
        if (one_of_each[codes] != seen).any() or np.bincount(codes, weights[weights > 0]).max() <= 1:
            continue
        means = grouping.effects.mean(axis=1)
        if any(means[block] @ means[block] > 1 - 1e-9 for block in grouping.blocks):  # The effects span an intercept.
            raise LinealError(
                f"Separation: {problem.response_label} never varies within a group of '{design.name}', so the variance "
                "between groups is infinite. Use li.glm on one row for each group."
            )


def refuse_unidentified(part: RandomPart, basis: Array, weights: Array | None, response: Array | None) -> None:
    """The `response` is given if a dispersion, or the latent error of a single trial, acts as a residual variance."""
    structure = part.structure
    on_residuals = None
    if response is not None:
        case_weights = np.ones(len(response)) if weights is None else weights
        residuals = response - np.dot(np.dot(basis, case_weights * response), basis)
        length = math.sqrt(weighted_sum(case_weights, residuals * residuals))
        on_residuals = structure.transposed_times(residuals / length, weights) if length else None
    products = CrossProducts.of_rows(part.layout, weights)
    part.refuse_unidentified(products, structure.transposed_times(basis, weights), on_residuals)


def unseparated_directions(basis: Array, working_weights: Array, separation: str) -> tuple[Array, Array]:
    """Return the changes of the basis's coefficients that are searched over, and the errors of those that are held.

    What separates the response does so whatever the random effects are. The fit without them has gone far enough that
    way for the separated rows to count no more, so the search keeps to the other directions.
    """
    values, vectors = np.linalg.eigh(np.dot(basis * working_weights, basis.T))
    is_held = values < SEPARATED
    if is_held.all():
        raise LinealError(f"{separation} No row is left from which to estimate the random effects.")
    return vectors[:, ~is_held], vectors[:, is_held] / np.sqrt(np.maximum(values[is_held], 1e-16))


def marginal_deviance(part: RandomPart, losses: Losses, fixed: FixedPart, n_nodes: int) -> MarginalDeviance:
    return MarginalDeviance(part.layout, losses, fixed, Quadrature(n_nodes) if n_nodes > 1 else LaplacePoint)


def covariance_root(optimum: Optimum[LaplacePoint], size: int) -> Array:
    """Return a root of the covariance of the first `size` free parameters."""
    root = coordinate_covariance_root(optimum, size)
    if root is None:
        raise LinealError(
            "The fit did not converge: the search ended where the likelihood has no maximum in the coefficients, so "
            "they have no standard errors. Simplify the random terms."
        )
    return root


def convergence_failure(optimum: Optimum[LaplacePoint]) -> list[str]:
    if optimum.converged:
        return []
    return [
        f"The fit did not converge: its gradient says that the deviance could fall by {optimum.shortfall:.2g} "
        "more. Do not rely on it; simplify the random terms."
    ]


def approximation_doubt(optimum: Optimum[LaplacePoint], n_nodes: int) -> list[str]:
    """Effects that nearly decide the outcomes are far from normal given the data, which Laplace's method assumes."""
    deviance = optimum.point.deviance
    link = deviance.losses.link.name
    variance = float(sum(np.sum(root**2) for root in optimum.roots))
    if variance <= _NEARLY_SEPARATED**2 * LATENT_VARIANCES.get(link, math.inf):
        return []
    remedy = "Simplify the random terms."
    if optimum.chart.structure.n_parameters == 1:
        finer = Quadrature(2 * MOST_NODES)(deviance, optimum.extras, optimum.point.mode)
        if abs(finer.value - optimum.point.value) < _CLOSE_ENOUGH:
            return []
        remedy = f"Use quadrature={MOST_NODES}." if n_nodes < MOST_NODES else "Use li.glm with cluster=."
    return [
        f"The random effects nearly separate the outcome: their SD is {math.sqrt(variance):.3g} on the {link} scale. "
        f"There, {integration_method(n_nodes)} is poor, and the estimates may be far out. {remedy}"
    ]
