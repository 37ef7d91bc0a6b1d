"""Least squares on a problem, and its residuals."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from lineal.errors import LinealError
from lineal.formula.design import numeric_response
from lineal.formula.operators import numbers
from lineal.models.core.held_out import Fold, predict_folds
from lineal.models.core.linear_predictor import Centred
from lineal.models.core.observed import with_responses
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.core.residuals import Residuals, WorkingModel
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.least_squares import Solution, alias_floors, refined, solve
from lineal.numerics.linalg.refinement import Products, added, residual_products
from lineal.numerics.linalg.row_summary import Summary, merged, summarise

_LARGEST_SQUARED = 1e150


def _summary_of(weights: Array | None, part: LoadedProblem) -> Summary:
    return summarise(with_responses(part), part.weights if weights is None else weights)


def _products_of(weights: Array | None, combination: Array, part: LoadedProblem) -> Products:
    return residual_products(with_responses(part), combination, part.weights if weights is None else weights)


def least_squares(problem: Problem, weights: Array | None = None) -> Solution:
    """Regress each response on the design. Any `weights` take the place of the problem's own."""

    def products(combination: Array) -> Products:
        return added(problem.each(partial(_products_of, weights, combination)))

    summary = merged(problem.each(partial(_summary_of, weights)))
    sizes = np.maximum(np.abs(summary.root).max(axis=0), np.abs(summary.shift))
    smallest = sizes.min(where=sizes > 0, initial=1)
    if not 1 / _LARGEST_SQUARED < smallest <= sizes.max() < _LARGEST_SQUARED:
        raise LinealError("A column's numbers are too large or small to square (beyond 1e±150). Rescale it.")
    design = problem.design
    floors = alias_floors(summary, design.columns, design.derived)
    responses = np.arange(problem.width, len(summary.root))
    return refined(solve(summary, design.columns, responses, floors), products)


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearWorkingModel(WorkingModel):
    """`weights`, if there are any, were estimated on the fit's own rows, and take the place of its prior weights."""

    weights: Array | None = None

    @classmethod
    def fitted_to(cls, problem: Problem, weights: Array | None = None) -> Self:
        solution = least_squares(problem, weights)
        if len(solution.responses) > 1:
            raise LinealError("This model takes one response. For several, call lm with the new formula.")
        deviance = float(solution.residual_root[0, 0] ** 2)
        df_residual = problem.n - solution.rank
        dispersion = deviance / df_residual if df_residual else math.nan
        return cls(solution=solution, n=problem.n, deviance=deviance, dispersion=dispersion, weights=weights)

    def on(self, problem: LoadedProblem) -> "LinearResiduals":
        return LinearResiduals(self, problem, self.weights)

    @property
    def centred(self) -> Centred:
        shift = self.solution.summary.shift
        coef = self.solution.shifted_fit()[:-1, 0]
        coef[0] += shift[-1]
        return Centred(coef, shift[:-1])


class LinearResiduals(Residuals):
    def __init__(self, fit: WorkingModel, problem: LoadedProblem, estimated_weights: Array | None) -> None:
        super().__init__(fit, problem)
        self._estimated_weights = estimated_weights

    @property
    def response(self) -> Array:
        model = self.problem.model
        return model.used(numbers(numeric_response(model), "The response"))

    @cached_property
    def working(self) -> Array:
        solution = self.fit.solution
        combination = -solution.shifted_fit()[:, 0]
        combination[-1] = 1
        return with_responses(self.problem).times(combination, solution.summary.shift)

    @property
    def eta(self) -> Array:
        return np.asarray(self.response - self.working)

    @property
    def working_weights(self) -> Array | None:
        return self.prior_weights if self._estimated_weights is None else self._estimated_weights


def held_out_predictions(residuals: Residuals, folds: Array) -> Array:
    """Return each row's prediction from the other folds, by downdating the fit instead of refitting it."""
    if folds.max() + 1 == len(folds):
        return np.asarray(residuals.response - residuals.working / residuals.one_minus_leverage)
    scores = residuals.scores
    means = residuals.means

    def predict(fold: Fold) -> Array:
        change = np.dot(scores[fold.rows], fold.coordinates) / fold.information
        return np.asarray(means[fold.rows] - np.dot(fold.coordinates, change))

    return predict_folds(residuals, folds, predict)
