"""The capability to draw new responses from a model, and to estimate it again from each draw."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from lineal.data.columns import Column
from lineal.errors import LinealError
from lineal.formula.design import response_column
from lineal.models.core.estimates import Estimates
from lineal.models.core.model import Model
from lineal.models.core.problem import LoadedProblem
from lineal.models.core.units import Units
from lineal.numerics.arrays import Array


@dataclass(frozen=True)
class Simulation:
    """A model whose responses have a whole distribution.

    Attributes:
        studies: This takes a problem that uses all its rows, the fixed part of their linear predictor, a generator and
            a count. It yields the estimates from so many new responses, or None for one that cannot be fitted. Any
            variances are the fit's own. It refuses a predictor or weights from which nothing can be drawn.
        groupings: The groups of which a study can have more or fewer, by name, with the outermost first.
    """

    studies: Callable[[LoadedProblem, Array, np.random.Generator, int], Iterator[Estimates | None]]
    groupings: Mapping[str, Units] = field(default_factory=dict)


def with_response(problem: LoadedProblem, response: Column) -> LoadedProblem:
    node, _ = response_column(problem.model)
    return problem.with_model(replace(problem.model, variables={**problem.model.variables, node: response}))


def refitted(fit: Model, problem: LoadedProblem, response: Column) -> Estimates | None:
    """Return a model's estimates for another response, or None if it has none, as when a small study has no events."""
    try:
        return fit.refit(with_response(problem, response)).estimates
    except LinealError:
        return None
