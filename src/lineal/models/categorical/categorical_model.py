"""What ordinal and multinomial regression share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.models.categorical.response import category_notes
from lineal.models.categorical.vector_fit import RowReader, VectorFit, vector_likelihood
from lineal.models.categorical.vector_model import VectorModel
from lineal.models.core.categories import Categories
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.numerics.arrays import Array
from lineal.numerics.vector_glm.categorical import CategoricalFamily
from lineal.numerics.vector_glm.rows import Rows


@dataclass(frozen=True)
class CategoryReader(RowReader):
    categories: Categories

    def on(self, problem: LoadedProblem) -> Rows:
        offset = problem.used_offset
        offsets = None if offset is None else {0: offset}
        return Rows((problem.matrix,), self.categories.codes(problem), problem.weights, offsets)


def fit_categories(problem: Problem, family: CategoricalFamily, categories: Categories) -> VectorFit:
    """Maximise the likelihood, from the parameters that fit the categories' counts."""
    design = problem.design
    reader = CategoryReader(categories)
    likelihood = vector_likelihood(problem, family, reader, [design])
    start = np.zeros(len(likelihood.coordinates.inverse))
    if design.terms.intercept:
        start = family.null_parameters(categories.counts, problem.width)
    offset = problem.head.used_offset
    if offset is not None and len(offset):
        start[: family.n_scalars] += offset.mean()
    return VectorFit.of(likelihood, reader, start)


@dataclass(frozen=True, eq=False, repr=False)
class CategoricalModel(VectorModel):
    """A model with a probability for each category, and one predictor fewer than there are categories."""

    _family: CategoricalFamily
    _categories: Categories

    def mean(self, etas: Array) -> tuple[Array, Array]:
        return self._family.probabilities(etas), self._family.jacobian(etas)

    def _mean_hessian(self, etas: Array) -> Array:
        return self._family.hessian(etas)

    @cached_property
    def _null_log_lik(self) -> float:
        terms = self.problem.design.terms
        if terms.offsets or not terms.intercept:
            return super()._null_log_lik
        counts = self._categories.counts
        return float(counts @ np.log(counts / counts.sum()))

    @property
    def _response_notes(self) -> list[str]:
        return category_notes(self.problem, self._categories)

    def _offer(self, kind: object) -> object:
        return self._categories if kind is Categories else super()._offer(kind)
