"""Least squares from a summary, refined on the rows only where an error estimate asks for it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from lineal.numerics.arrays import EPSILON, Array, column_norms, row_norms
from lineal.numerics.linalg.refinement import Products
from lineal.numerics.linalg.row_summary import Summary
from lineal.numerics.linalg.triangular import independent_columns, invert_upper, triangular_factor

_WANTED_ERROR = 1e-12
_MOST_REFINEMENTS = 6


@dataclass(frozen=True)
class Solution:
    """The regression of some columns of a summary on others: X[:, kept] = Q @ factor and effects = Q'Y.

    `coef` has a row for each predictor, zero where it is aliased, and a column for each response.
    """

    summary: Summary
    predictors: Array
    responses: Array
    floors: Array
    kept: Array
    factor: Array
    inverse: Array
    effects: Array
    residual_root: Array
    coef: Array

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def rss(self) -> Array:
        return column_norms(self.residual_root) ** 2

    @property
    def aliased(self) -> Array:
        aliased = np.ones(len(self.predictors), bool)
        aliased[self.kept] = False
        return aliased

    def spread(self, of_kept: Array) -> Array:
        """Give an array that has a row for each kept predictor zero rows for the aliased ones."""
        if self.rank == len(self.predictors):
            return of_kept
        full = np.zeros((len(self.predictors), *of_kept.shape[1:]))
        full[self.kept] = of_kept
        return full

    def coordinates(self, columns: Array) -> Array:
        """Q' times some of the summary's columns."""
        stacked = self.summary.root[:, np.concatenate([self.predictors[self.kept], columns])]
        factor = triangular_factor(stacked)[: self.rank]
        signs: Array = np.sign(factor.diagonal() * self.factor.diagonal())
        coordinates: Array = signs[:, None] * factor[:, self.rank :]
        return coordinates

    def whitener(self, width: int) -> Array:
        """Return B, with a row for each of a matrix's `width` columns, for which X @ B is orthonormal when weighted."""
        whitener = np.zeros((width, self.rank))
        whitener[self.predictors[self.kept]] = self.inverse
        return whitener

    def shifted_fit(self) -> Array:
        """B such that the fitted values, less the responses' shift, are (X − shift) @ B."""
        summary = self.summary
        combination = np.zeros((len(summary.shift), len(self.responses)))
        combination[self.predictors] = self.coef
        if self.predictors[:1].tolist() == [0]:
            combination[0] = summary.drift[self.responses] - summary.drift[1:] @ combination[1:]
        else:
            combination[0] = summary.shift @ combination - summary.shift[self.responses]
        return combination


def alias_floors(summary: Summary, columns: Array, derived: Array | None = None) -> Array:
    """How far a column must lie from the span of earlier ones to count as new.

    Measured columns carry the rounding of their storage, so they get R's tolerance unless only their offset trips
    it. `derived` columns (powers and products of earlier ones) are exact, and may come much closer.
    """
    root = summary.root[:, columns]
    centred = column_norms(root[1:])
    raw = np.hypot(centred, root[0])
    floors = np.minimum(1e-7 * raw, 1e-6 * centred)
    if derived is not None:
        floors = np.where(derived, 1e-10 * centred, floors)
    bounded: Array = np.maximum(floors, 1e-14 * raw)
    return bounded


def solve(summary: Summary, predictors: Array, responses: Array, floors: Array) -> Solution:
    """Regress in the given order; a predictor that adds nothing to those before it is aliased."""
    count = len(predictors)
    kept = np.arange(count)
    order = np.concatenate([predictors, responses])
    as_summarised = order.tolist() == list(range(len(summary.root)))
    factor = summary.root if as_summarised else triangular_factor(summary.root[:, order])
    if not (np.abs(factor.diagonal()[:count]) > floors).all():
        kept = np.flatnonzero(column_norms(factor[:, :count]) > floors)
        kept = kept[independent_columns(factor[:, kept], floors[kept])]
        factor = triangular_factor(summary.root[:, np.concatenate([predictors[kept], responses])])
    rank = len(kept)
    upper, effects = factor[:rank, :rank], factor[:rank, rank:]
    inverse = invert_upper(upper)
    coef = np.zeros((count, len(responses)))
    coef[kept] = inverse @ effects
    return Solution(summary, predictors, responses, floors, kept, upper, inverse, effects, factor[rank:, rank:], coef)


def refined(solution: Solution, products: Callable[[Array], Products]) -> Solution:
    """Iterate β += (R'R)⁻¹ X'Wr with exact residuals, for each response whose estimated error is too large."""
    doubtful = _doubtful(solution)
    if not doubtful.any():
        return solution
    coef, residual_root = solution.coef.copy(), solution.residual_root.copy()
    columns, inverse = solution.predictors[solution.kept], solution.inverse
    for j in np.flatnonzero(doubtful):
        combination = np.zeros(len(solution.summary.root))
        combination[solution.responses[j]], combination[columns] = 1, -coef[solution.kept, j]
        previous = np.inf
        for _ in range(_MOST_REFINEMENTS):
            high, low, rss = products(combination)
            explained = (high + low)[columns] @ inverse
            step, gain = inverse @ explained, float(explained @ explained)
            combination[columns] -= step
            # Each step shrinks the error about as much as the first solve did, so a small one is the last needed.
            if (np.abs(step) <= 1e-8 * np.abs(combination[columns])).all() or gain > previous / 4:
                break
            previous = gain
        coef[solution.kept, j] = -combination[columns]
        length, exact = np.linalg.norm(residual_root[:, j]), np.sqrt(max(rss - gain, 0))
        if length:
            residual_root[:, j] *= exact / length
        else:
            residual_root[j, j] = exact
    return replace(solution, coef=coef, residual_root=residual_root)


def _doubtful(solution: Solution) -> Array:
    """Wedin's first-order bound, coefficient by coefficient, with the columns' centred lengths."""
    summary, coef = solution.summary, np.abs(solution.coef[solution.kept])
    columns = solution.predictors[solution.kept]
    has_intercept = columns[:1].tolist() == [0]
    lengths = column_norms(summary.root[int(has_intercept) :])
    residual = column_norms(solution.residual_root)
    size = lengths[solution.responses] + lengths[columns] @ coef
    doubtful: Array = EPSILON * size > _WANTED_ERROR * residual
    if summary.by_qr and solution.rank:  # Cross-products have passed a test of their own.
        reach = row_norms(solution.inverse)
        error = reach[:, None] * (size + (reach * lengths[columns]).max() * residual)
        if has_intercept:
            error[0] += np.abs(summary.shift[columns]) @ coef
        doubtful |= (EPSILON * error > _WANTED_ERROR * coef).any(axis=0)
    return doubtful
