"""Drawing new responses from a generalised linear model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lineal.data.columns import Column, Matrix, Numeric
from lineal.errors import LinealError
from lineal.formula.design import response_column
from lineal.models.core.problem import LoadedProblem
from lineal.numerics.arrays import Array
from lineal.numerics.glm.families import Binomial, Family, Poisson
from lineal.numerics.glm.links import Link

_LARGEST_COUNT = 1e15  # Floats hold whole numbers up to about this size.


def response_sampler(
    problem: LoadedProblem, family: Family, link: Link, dispersion: float
) -> Callable[[np.random.Generator, Array], Column]:
    """Return a function that draws responses about a linear predictor, in the form that the formula's response has."""
    _, column = response_column(problem.model)
    weights = np.ones(problem.n_rows) if problem.weights is None else problem.weights
    counts_trials = isinstance(family, Binomial) and not isinstance(column, Matrix) and not (weights % 1).any()
    if problem.weights is not None and isinstance(family, Binomial | Poisson) and not counts_trials:
        raise LinealError(
            f"These weights give the {family.name} family no distribution to draw from. Refit with a row for each case."
        )

    if isinstance(column, Matrix):
        weights = np.sum(column.columns, axis=0).round()

    def draw(generator: np.random.Generator, eta: Array) -> Column:
        values = family.draw(generator, _checked_means(eta, family, link), weights, dispersion)
        if not isinstance(column, Matrix):
            return Numeric(values)
        successes = (values * weights).round()
        return replace(column, columns=(successes, weights - successes))

    return draw


def _checked_means(eta: Array, family: Family, link: Link) -> Array:
    with np.errstate(all="ignore"):
        means = np.asarray(link.inverse(eta))
    least, most = family.bounds
    if isinstance(family, Poisson):
        most = _LARGEST_COUNT
    if not (np.isfinite(means) & (means >= least) & (means <= most)).all():
        raise LinealError(
            f"Under the {link.name} link, some simulated rows have a mean that the {family.name} family cannot have. "
            "Give a smaller effect, or use another link."
        )
    return means
