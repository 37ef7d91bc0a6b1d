"""Reaching a zero-inflated model's maximum."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from lineal.errors import LinealError
from lineal.formula.design import Design
from lineal.models.categorical.vector_fit import RowReader, VectorFit, vector_likelihood
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.glm.response import response_for
from lineal.numerics.arrays import Array
from lineal.numerics.glm.families import Family
from lineal.numerics.vector_glm.coordinates import Coordinates
from lineal.numerics.vector_glm.likelihood import VectorLikelihood
from lineal.numerics.vector_glm.newton import Optimum
from lineal.numerics.vector_glm.rows import Rows
from lineal.numerics.vector_glm.sums import RowsAt
from lineal.numerics.vector_glm.zero_inflated import ZeroInflated
from lineal.numerics.vector_glm.zero_search import ZeroSearch

_NO_INFLATION = -15.0  # As log odds.


@dataclass(frozen=True)
class CountReader(RowReader):
    family: Family

    def on(self, problem: LoadedProblem) -> Rows:
        parts = [problem, problem.with_design(zero_design(problem))]
        offsets = {position: part.used_offset for position, part in enumerate(parts) if part.used_offset is not None}
        y = response_for(problem, self.family).y.round()
        return Rows(tuple(part.matrix for part in parts), y, problem.weights, offsets)


def zero_design(problem: Problem) -> Design:
    assert problem.design.zero is not None
    return problem.design.zero


class InflatedFit(VectorFit):
    """A submodel's likelihood may have several maxima too, so it has the same search."""

    @property
    def has_no_inflation(self) -> bool:
        """Whether every row's probability of a structural zero has run to 0."""
        work = partial(_most_inflation, self.likelihood.coordinates, self.optimum.point)
        return bool(max(self.likelihood.each(work)) < _NO_INFLATION)

    def maximum_of(self, smaller: VectorLikelihood, start: Array) -> Optimum:
        return _best(ZeroSearch(smaller))

    def restricted(self, coefficients: Array) -> Optimum:
        directions = self.likelihood.coordinates.directions(self.parameters_of(coefficients))
        return _best(ZeroSearch(self.likelihood, directions))


def fit_inflated(problem: Problem, family: ZeroInflated, counts: Family) -> InflatedFit:
    if not len(problem.design.columns):
        raise LinealError("The count part has nothing to estimate. Give the formula an intercept or a term.")
    reader = CountReader(counts)
    likelihood = vector_likelihood(problem, family, reader, problem.design.parts)
    zeros, others = np.sum(list(likelihood.each(_zeros_and_others)), axis=0)
    if not zeros:
        raise LinealError(f"{problem.response_label} has no zeros, so there are no extra ones. Leave out zero=.")
    if not others:
        raise LinealError(f"{problem.response_label} is 0 in every row, so there is nothing to model. Check the data.")
    search = ZeroSearch(likelihood)
    return InflatedFit(likelihood, reader, likelihood.coordinates.inverse @ search.start, _best(search))


def _most_inflation(coordinates: Coordinates, point: Array, rows: Rows) -> float:
    at = RowsAt(coordinates, point, rows)
    counted = rows.case_weights > 0
    return max(float(at.etas(span, at.blocks(span))[1][counted[span]].max(initial=-np.inf)) for span in at.spans)


def _zeros_and_others(rows: Rows) -> Array:
    return np.bincount(rows.y > 0, rows.weights, 2)


def _best(search: ZeroSearch) -> Optimum:
    optimum = search.best()
    if optimum is None:
        raise LinealError("The fit did not converge. Use fewer terms in zero=, or check extreme values.")
    return optimum
