"""The residuals of a generalised linear model, and its predictions of held-out rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lineal.errors import LinealError, warnings_held
from lineal.models.core.held_out import Fold, predict_folds
from lineal.models.core.problem import LoadedProblem
from lineal.models.core.residuals import Residuals, WorkingModel
from lineal.models.glm.fitting import LikelihoodRule, Maximum, loaded
from lineal.numerics.arrays import Array
from lineal.numerics.glm.irls import maximise
from lineal.numerics.glm.likelihood import LoadedLikelihood, Point, WorkingValues
from lineal.numerics.linalg.least_squares import solve


@dataclass(frozen=True, eq=False, kw_only=True)
class GeneralisedWorkingModel(WorkingModel):
    rule: LikelihoodRule
    point: Point

    def on(self, problem: LoadedProblem) -> "GeneralisedResiduals":
        with warnings_held():  # The fit has given any warning about its response.
            return GeneralisedResiduals(self, problem, self.rule.on(problem), self.point)


class GeneralisedResiduals(Residuals):
    def __init__(self, fit: WorkingModel, problem: LoadedProblem, likelihood: LoadedLikelihood, point: Point) -> None:
        super().__init__(fit, problem)
        self._likelihood = likelihood
        self._point = point

    @property
    def response(self) -> Array:
        return self._likelihood.y

    @property
    def prior_weights(self) -> Array | None:
        return self._likelihood.weights

    @cached_property
    def eta(self) -> Array:
        return self._likelihood.eta(self._point)

    @cached_property
    def _values(self) -> WorkingValues:
        return self._likelihood.working_values(self.eta)

    @property
    def means(self) -> Array:
        return self._values.means

    @property
    def working_weights(self) -> Array:
        return self._values.weights

    @property
    def working(self) -> Array:
        return self._values.residuals

    @property
    def pearson(self) -> Array:
        """A working residual has the opposite sign under a decreasing link."""
        return np.asarray(np.copysign(self.weighted, self.response - self.means))

    @cached_property
    def deviance(self) -> Array:
        return self._likelihood.family.deviance_residuals(self.response, self.means, self.prior_weights)

    @property
    def usual(self) -> Array:
        return self.deviance


def held_out_predictions(maximum: Maximum, residuals: Residuals, folds: Array) -> Array:
    """Return each row's prediction from the other folds, refitting from the whole fit with the fold's weights at 0."""
    whole = loaded(maximum.likelihood, "Cross-validation")
    solution = maximum.solution

    def predict(fold: Fold) -> Array:
        weights = whole.case_weights.copy()
        weights[fold.rows] = 0
        likelihood = replace(whole, weights=weights)
        free = solution.predictors[solution.kept]
        start = maximum.optimum.point if maximum.optimum.converged else None
        if len(fold.information) < solution.rank:  # Some column is aliased without this fold.
            start = None
            summary, _ = likelihood.summarise(maximum.optimum.point)
            if summary is not None:
                free = free[solve(summary, free, free[:0], solution.floors[solution.kept]).kept]
            if likelihood.is_penalised:
                likelihood = replace(likelihood, penalised=free)
        optimum = maximise(likelihood, free, start, tolerance=1e-10)
        if optimum is None or not optimum.is_settled:
            raise LinealError("The model did not converge with a fold held out. Use more folds, or another link.")
        return np.asarray(likelihood.link.inverse(likelihood.eta(optimum.point)[fold.rows]))

    return predict_folds(residuals, folds, predict)
