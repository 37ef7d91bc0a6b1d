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


def response_sampler(
    problem: LoadedProblem, family: Family, dispersion: float
) -> Callable[[np.random.Generator, Array], Column]:
    """Return a function that draws responses about some means, in the form that the formula's response has."""
    _, column = response_column(problem.model)
    weights = np.ones(problem.n_rows) if problem.weights is None else problem.weights
    counts_trials = isinstance(family, Binomial) and not isinstance(column, Matrix) and not (weights % 1).any()
    if problem.weights is not None and isinstance(family, Binomial | Poisson) and not counts_trials:
        raise LinealError(
            f"These weights give the {family.name} family no distribution to draw from. Refit with a row for each case."
        )

    if isinstance(column, Matrix):
        trials = np.sum(column.columns, axis=0).round()

        def successes_and_failures(generator: np.random.Generator, means: Array) -> Column:
            successes = (family.draw(generator, means, trials, dispersion) * trials).round()
            return replace(column, columns=(successes, trials - successes))

        return successes_and_failures
    return lambda generator, means: Numeric(family.draw(generator, means, weights, dispersion))


def checked_means(means: Array, family: Family) -> Array:
    """Return some means, unless the family cannot have them."""
    least, most = family.bounds
    if not (np.isfinite(means) & (means >= least) & (means <= most)).all():
        raise LinealError(
            f"That effect gives some rows a mean that the {family.name} family cannot have. Give a smaller one."
        )
    return means
