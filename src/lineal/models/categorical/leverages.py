"""The scores of a categorical model with their leverages, which the HC2, HC3 and CR2 covariances need."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial, reduce

import numpy as np

from lineal.models.categorical.vector_fit import VectorFit, VectorScores
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.core.row_scores import LeveragedRows, RowScores
from lineal.numerics.arrays import Array
from lineal.numerics.runtime.parallel import spans
from lineal.numerics.vector_glm.categorical import CategoricalFamily
from lineal.numerics.vector_glm.sums import RowsAt
from lineal.numerics.vector_glm.working_rows import working_rows

_SPAN_CELLS = 400_000


def with_leverages(fit: VectorFit, problem: Problem) -> tuple[VectorFit, RowScores]:
    """Return the fit under its expected information, which is the one that has leverages, and its scores."""
    unwhitened = _leveraged(replace(fit.scores, whitener=np.eye(fit.scores.rank)))
    information = reduce(np.add, problem.each(partial(_information_of, unwhitened)))
    fit = replace(fit, optimum=replace(fit.optimum, information=information))
    return fit, _leveraged(fit.scores)


@dataclass(frozen=True, eq=False, kw_only=True)
class _CategoricalScores(VectorScores):
    def on(self, problem: LoadedProblem) -> "_CategoricalRows":
        return _CategoricalRows(self, problem)


def _leveraged(scores: VectorScores) -> _CategoricalScores:
    return _CategoricalScores(**{field.name: getattr(scores, field.name) for field in fields(scores)})


def _information_of(scores: _CategoricalScores, part: LoadedProblem) -> Array:
    information = np.zeros((scores.rank, scores.rank))
    for _, basis, _ in scores.on(part).working_spans():
        stacked = basis.reshape(-1, scores.rank)
        information += np.dot(stacked.T, stacked)
    return information


class _CategoricalRows(LeveragedRows):
    fit: _CategoricalScores

    @cached_property
    def _rows(self) -> RowsAt:
        return RowsAt(self.fit.coordinates, self.fit.point, self.fit.reader.on(self.problem))

    @property
    def _family(self) -> CategoricalFamily:
        family = self.fit.coordinates.family
        assert isinstance(family, CategoricalFamily)
        return family

    @property
    def depth(self) -> int:
        return self._family.n_categories

    def working_spans(self) -> Iterator[tuple[slice, Array, Array]]:
        size = max(_SPAN_CELLS // (self.depth * max(self.fit.rank, self.depth)), 1)
        for span in spans(self.problem.n_rows, size):
            yield span, *self.working_rows(np.arange(span.start, span.stop))

    def working_rows(self, positions: Array) -> tuple[Array, Array]:
        family = self._family
        rows = self._rows.rows
        (block,) = self._rows.blocks(positions)
        logits = self._rows.etas(positions, [block]).T
        if family.has_thresholds:
            logits = logits - self.fit.point[: family.n_scalars]
        weights = np.ones(len(positions)) if rows.weights is None else rows.weights[positions]
        loadings, residuals = working_rows(
            family.probabilities(logits), family.jacobian(logits), rows.y[positions], weights
        )
        if family.has_thresholds:
            design = np.concatenate([-loadings, loadings.sum(axis=2, keepdims=True) * block.T[:, None]], axis=2)
        else:
            design = loadings[..., None] * block.T[:, None, None]
        basis = np.dot(design.reshape(residuals.size, -1), self.fit.whitener)
        return basis.reshape(*residuals.shape, -1), residuals
