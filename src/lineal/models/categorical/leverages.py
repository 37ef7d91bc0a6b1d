"""The scores of a model with several predictors, with the leverages that the HC2, HC3 and CR2 covariances need."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial, reduce

import numpy as np

from lineal.models.categorical.vector_fit import VectorFit, VectorScores
from lineal.models.core.problem import LoadedProblem, Problem
from lineal.models.core.row_scores import LeveragedRows
from lineal.numerics.arrays import Array
from lineal.numerics.runtime.parallel import spans
from lineal.numerics.vector_glm import inflated_information
from lineal.numerics.vector_glm.categorical import CategoricalFamily
from lineal.numerics.vector_glm.newton import flat_directions
from lineal.numerics.vector_glm.sums import RowsAt
from lineal.numerics.vector_glm.working_rows import working_rows
from lineal.numerics.vector_glm.zero_inflated import ZeroInflated

_SPAN_CELLS = 400_000


def with_leverages(fit: VectorFit, problem: Problem) -> tuple[VectorFit, VectorScores]:
    """Return the fit under its expected information, which is the one that has leverages, and its scores."""
    rank = fit.likelihood.coordinates.rank
    unwhitened = _leveraged(replace(fit.scores, rank=rank, whitener=np.eye(rank)))
    information = reduce(np.add, problem.each(partial(_information_of, unwhitened)))
    if not fit.optimum.converged:  # Divergence is judged against the observed curvature, which can be far greater.
        curvatures, directions = flat_directions(fit.likelihood, fit.optimum)
        information += (directions * curvatures) @ directions.T
    fit = replace(fit, optimum=replace(fit.optimum, information=information))
    return fit, _leveraged(fit.scores)


@dataclass(frozen=True, eq=False, kw_only=True)
class _LeveragedScores(VectorScores):
    def on(self, problem: LoadedProblem) -> "_WorkingRows":
        is_inflated = isinstance(self.coordinates.family, ZeroInflated)
        return _InflatedRows(self, problem) if is_inflated else _CategoricalRows(self, problem)


def _leveraged(scores: VectorScores) -> _LeveragedScores:
    return _LeveragedScores(**{field.name: getattr(scores, field.name) for field in fields(scores)})


def _information_of(scores: _LeveragedScores, part: LoadedProblem) -> Array:
    information = np.zeros((scores.rank, scores.rank))
    for _, basis, _ in scores.on(part).working_spans():
        stacked = basis.reshape(-1, scores.rank)
        information += np.dot(stacked.T, stacked)
    return information


class _WorkingRows(LeveragedRows):
    fit: _LeveragedScores

    @cached_property
    def _rows(self) -> RowsAt:
        return RowsAt(self.fit.coordinates, self.fit.point, self.fit.reader.on(self.problem))

    def working_spans(self) -> Iterator[tuple[slice, Array, Array]]:
        size = max(_SPAN_CELLS // (self.depth * max(self.fit.rank, self.depth)), 1)
        for span in spans(self.problem.n_rows, size):
            yield span, *self.working_rows(np.arange(span.start, span.stop))

    def _weights(self, positions: Array) -> Array:
        weights = self._rows.rows.weights
        return np.ones(len(positions)) if weights is None else weights[positions]


class _CategoricalRows(_WorkingRows):
    @property
    def _family(self) -> CategoricalFamily:
        family = self.fit.coordinates.family
        assert isinstance(family, CategoricalFamily)
        return family

    @property
    def depth(self) -> int:
        return self._family.n_categories

    def working_rows(self, positions: Array) -> tuple[Array, Array]:
        family = self._family
        rows = self._rows.rows
        (block,) = self._rows.blocks(positions)
        logits = self._rows.etas(positions, [block]).T
        if family.has_thresholds:
            logits = logits - self.fit.point[: family.n_scalars]
        weights = self._weights(positions)
        loadings, residuals = working_rows(
            family.probabilities(logits), family.jacobian(logits), rows.y[positions], weights
        )
        if family.has_thresholds:
            design = np.concatenate([-loadings, loadings.sum(axis=2, keepdims=True) * block.T[:, None]], axis=2)
        else:
            design = loadings[..., None] * block.T[:, None, None]
        basis = np.dot(design.reshape(residuals.size, -1), self.fit.whitener)
        return basis.reshape(*residuals.shape, -1), residuals


class _InflatedRows(_WorkingRows):
    @property
    def depth(self) -> int:
        return 2 + self.fit.coordinates.family.n_scalars

    def working_rows(self, positions: Array) -> tuple[Array, Array]:
        family = self.fit.coordinates.family
        assert isinstance(family, ZeroInflated)
        blocks = self._rows.blocks(positions)
        etas = self._rows.etas(positions, blocks)
        loadings, residuals = inflated_information.working_rows(
            family, self._rows.rows.y[positions], etas, self.fit.point[: family.n_scalars]
        )
        by_predictor = [loadings[:, :, j, None] * block.T[:, None] for j, block in enumerate(blocks)]
        scales = np.sqrt(self._weights(positions))[:, None]
        design = np.concatenate([loadings[:, :, 2:], *by_predictor], axis=2) * scales[:, :, None]
        return design @ self.fit.whitener, residuals * scales
