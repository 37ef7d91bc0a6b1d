"""One residual for each row of a model that has several linear predictors, for the checks that every model shares."""

from dataclasses import dataclass

import numpy as np

from lineal.models.core.problem import LoadedProblem
from lineal.models.core.residuals import Residuals, WorkingModel
from lineal.numerics.arrays import TINY, Array
from lineal.numerics.glm.families import Binomial
from lineal.numerics.linalg.least_squares import alias_floors, solve
from lineal.numerics.linalg.row_summary import summarise


@dataclass(frozen=True, eq=False, kw_only=True)
class _Design(WorkingModel):
    def on(self, problem: LoadedProblem) -> Residuals:
        raise NotImplementedError("These residuals are of a fit's own rows.")


class PlainResiduals(Residuals):
    """Some values less their fitted means, in their own SDs. The `fit` is the design under the prior weights."""

    def __init__(self, problem: LoadedProblem, response: Array, means: Array, variances: Array) -> None:
        design = problem.design
        summary = summarise(problem.matrix, problem.weights)
        floors = alias_floors(summary, design.columns, design.derived)
        solution = solve(summary, design.columns, design.columns[:0], floors)
        super().__init__(_Design(solution=solution, n=problem.n, deviance=1, dispersion=1, family=Binomial()), problem)
        self._response = response
        self._means = means
        self._variances = variances

    @property
    def response(self) -> Array:
        return self._response

    @property
    def eta(self) -> Array:
        return self._means

    @property
    def working(self) -> Array:
        return np.asarray((self._response - self._means) / np.sqrt(np.maximum(self._variances, TINY)))
