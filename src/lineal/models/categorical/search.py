"""Scores of the submodels of a model with several linear predictors, each from a fit of its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lineal.models.categorical.vector_fit import VectorFit
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.core.term_search import Score, Scorer
from lineal.numerics.arrays import Array
from lineal.numerics.linalg.row_summary import Summary, merged, summarise
from lineal.numerics.vector_glm.coordinates import Basis, Coordinates


class VectorScorer(Scorer):
    """A term of the first design enters all that design's predictors at once. Any other design stays as it is."""

    def __init__(self, problem: Problem, largest: VectorFit, *, has_intercept: bool) -> None:
        super().__init__(problem.design, merged(problem.each(_design_summary)), has_intercept=has_intercept)
        self._largest = largest

    def score(self, terms: Sequence[int]) -> Score:
        whole = self._largest.likelihood
        columns = self._columns(terms)
        basis = Basis.of(self.summary, columns, self.design.derived[columns])
        coordinates = Coordinates.of(whole.coordinates.family, [basis, *whole.coordinates.bases[1:]])
        start = self._largest.start[self._parameters(columns)]
        optimum = self._largest.maximum_of(replace(whole, coordinates=coordinates), start)
        return Score(-2 * optimum.log_lik, coordinates.rank - self._largest.n_nuisance)

    def _parameters(self, columns: Array) -> Array:
        """Say whether each of the largest model's parameters is in the model that has these columns."""
        coordinates = self._largest.likelihood.coordinates
        family = coordinates.family
        is_in = np.isin(self.design.columns, columns)
        flags = [np.ones(family.n_scalars, bool)]
        for design in family.designs:
            own = is_in[1:] if family.has_thresholds else is_in
            flags.append(np.ones(len(coordinates.bases[design].floors), bool) if design else own)
        return np.concatenate(flags)


def _design_summary(part: LoadedProblem) -> Summary:
    return summarise(part.matrix, part.weights)
