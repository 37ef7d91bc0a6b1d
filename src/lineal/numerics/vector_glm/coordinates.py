"""The coordinates in which a likelihood is maximised, in which every design is centred and orthonormal.

Neither the units of a column nor its mean then affects the search, and the information is as well conditioned as the
response allows.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lineal.numerics.arrays import Array, column_norms
from lineal.numerics.linalg.least_squares import alias_floors, solve
from lineal.numerics.linalg.row_summary import Summary
from lineal.numerics.vector_glm.rows import VectorFamily

_WELL_CONDITIONED = 1e5  # A bound on the condition number of the cross-products of columns of unit length.


@dataclass(frozen=True, eq=False)
class Basis:
    """An orthonormal basis of some of a matrix's columns, under the prior weights scaled to sum to 1.

    Attributes:
        shift: What is taken from each of the matrix's columns.
        whitener: The matrix B for which (X − shift) @ B is the basis.
        factor: The coordinates of each column that has a coefficient. It is upper triangular on those kept.
        inverse: Its inverse, with rows of zeros for the aliased columns.
        kept: The positions, among the coefficients, of those that are not aliased.
        floors: How far each column must lie from the span of others to count as independent.
        is_well_conditioned: Whether the shifted columns' cross-products can be whitened without losing digits.
    """

    shift: Array
    whitener: Array
    factor: Array
    inverse: Array
    kept: Array
    floors: Array
    is_well_conditioned: bool = False

    @classmethod
    def of(cls, summary: Summary, columns: Array, derived: Array | None = None) -> Self:
        """Take the basis from a summary of the matrix. `derived` marks columns that are exact functions of others."""
        floors = alias_floors(summary, columns, derived)
        solution = solve(summary, columns, columns[:0], floors)
        factor = solution.factor
        if solution.rank < len(columns):
            factor = solution.coordinates(columns)
            factor[:, solution.kept] = solution.factor
        scale = abs(summary.root[0, 0])
        signs = np.sign(solution.factor.diagonal())
        whitener = solution.whitener(len(summary.shift)) * signs * scale
        shift = np.zeros(len(summary.shift))
        if columns[:1].tolist() == [0]:
            shift = summary.shift
            whitener[0, 1:] = -summary.drift[1:] @ whitener[1:, 1:]
        inverse = solution.spread(solution.inverse) * signs * scale
        lengths = np.hypot(column_norms(summary.root[1:]) / scale, summary.means - shift)
        condition = float(np.sum((lengths[:, None] * whitener) ** 2))
        factor = factor * signs[:, None] / scale
        return cls(shift, whitener, factor, inverse, solution.kept, floors / scale, condition < _WELL_CONDITIONED)

    def without_constant(self) -> "Basis":
        """Return the basis of the centred columns, of a design that has an intercept."""
        return replace(
            self,
            whitener=self.whitener[:, 1:],
            factor=self.factor[1:, 1:],
            inverse=self.inverse[1:, 1:],
            kept=self.kept[1:] - 1,
            floors=self.floors[1:],
        )


@dataclass(frozen=True, eq=False)
class Coordinates:
    """The map between a model's parameters and a point of the search.

    Both have the scalars first, and then each predictor's share in turn. Aliased parameters have no coordinate.

    Attributes:
        family: The rows' distribution.
        bases: The basis of each design.
        factor: The matrix from parameters to a point, which is upper triangular on those kept.
        inverse: The matrix from a point to parameters, with rows of zeros for the aliased.
        kept: The positions of the parameters that are not aliased.
        floors: How far each of the factor's columns must lie from the span of others to count as independent.
    """

    family: VectorFamily
    bases: tuple[Basis, ...]
    factor: Array
    inverse: Array
    kept: Array
    floors: Array

    @classmethod
    def of(cls, family: VectorFamily, bases: Sequence[Basis]) -> Self:
        count = family.n_scalars
        first = bases[0]
        if family.has_thresholds:
            bases = [first.without_constant(), *bases[1:]]
        own = [bases[design] for design in family.designs]
        factor = _block_diagonal([np.eye(count), *(basis.factor for basis in own)])
        inverse = _block_diagonal([np.eye(count), *(basis.inverse for basis in own)])
        if family.has_thresholds:  # In the search, thresholds are measured from the predictor's mean.
            factor[:count, count : count + first.factor.shape[1] - 1] = -first.factor[0, 1:]
            inverse[:count, count : count + first.inverse.shape[1] - 1] = -first.inverse[0, 1:]
        starts = itertools.accumulate((len(basis.floors) for basis in own), initial=count)
        kept = [np.arange(count), *(start + basis.kept for start, basis in zip(starts, own, strict=False))]
        floors = [np.zeros(count), *(basis.floors for basis in own)]
        return cls(family, tuple(bases), factor, inverse, np.concatenate(kept), np.concatenate(floors))

    @property
    def rank(self) -> int:
        return len(self.kept)

    @cached_property
    def places(self) -> list[slice]:
        """Each predictor's coordinates in a point."""
        ranks = (len(self.bases[design].kept) for design in self.family.designs)
        starts = itertools.accumulate(ranks, initial=self.family.n_scalars)
        return [slice(start, stop) for start, stop in itertools.pairwise(starts)]

    def directions(self, free: Array) -> Array:
        """Return orthonormal columns that span the moves of some parameters, which must be independent."""
        basis: Array = np.linalg.qr(self.factor[:, np.sort(free)]).Q
        return basis


def _block_diagonal(blocks: Sequence[Array]) -> Array:
    """SciPy has this too, but its linear algebra is slow to import."""
    matrix = np.zeros(np.sum([block.shape for block in blocks], axis=0))
    top = 0
    left = 0
    for block in blocks:
        height, width = block.shape
        matrix[top : top + height, left : left + width] = block
        top += height
        left += width
    return matrix
