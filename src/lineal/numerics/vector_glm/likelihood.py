"""A likelihood with several linear predictors, over rows that are loaded or that arrive in parts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np

from lineal.numerics.arrays import Array, one_from_each_run
from lineal.numerics.linalg.implicit_matrix import ONES, ImplicitMatrix
from lineal.numerics.linalg.row_summary import Summary, merged, summarise
from lineal.numerics.vector_glm.coordinates import Basis, Coordinates
from lineal.numerics.vector_glm.rows import Rows, VectorFamily
from lineal.numerics.vector_glm.sums import RowsAt, Sums, total

Pass: TypeAlias = Callable[[Callable[[Rows], Any]], Iterator[Any]]
_PILOT_ROWS = 20_000
_PILOT_ROWS_PER_PARAMETER = 100


@dataclass(frozen=True, eq=False)
class VectorLikelihood:
    """A likelihood as a function of a point in its `coordinates`.

    Attributes:
        coordinates: The family, and the map between a point and the parameters.
        source: The rows, or else a function that does some work on each part of a stream.
        n: The number of rows that have weight.
        weight: Their total weight.
    """

    coordinates: Coordinates
    source: Rows | Pass
    n: int
    weight: float

    @classmethod
    def of(
        cls,
        family: VectorFamily,
        source: Rows | Pass,
        columns: Sequence[Array],
        derived: Sequence[Array] | None = None,
    ) -> Self:
        """Make the one pass that finds each design's basis.

        For each design, `columns` are those of its matrix that have coefficients, and `derived` marks those that
        are exact functions of earlier ones. A design whose intercept gives way to thresholds must still list it.
        """
        counts, by_part = zip(*_each(source, _count_and_summaries), strict=True)
        summaries = [merged(of_design) for of_design in zip(*by_part, strict=True)]
        bases = [Basis.of(each, columns[j], derived[j] if derived else None) for j, each in enumerate(summaries)]
        return cls(Coordinates.of(family, bases), source, sum(counts), float(summaries[0].root[0, 0] ** 2))

    @classmethod
    def of_arrays(cls, family: VectorFamily, x: Array, y: Array, weights: Array | None = None) -> Self:
        """Take one design, of an intercept and the columns of `x`, which is rows × columns."""
        matrix = ImplicitMatrix([ONES], len(y)).with_columns(list(x.T))
        return cls.of(family, Rows((matrix,), y, weights), [np.arange(matrix.width)])

    def each(self, work: Callable[[Rows], Any]) -> Iterator[Any]:
        """Make one pass over the rows, part by part."""
        return _each(self.source, work)

    def sums(self, point: Array) -> Sums:
        return total(self.each(partial(_sums_of, self.coordinates, point)))

    def gradient(self, point: Array) -> Array:
        return total(_each(self.source, partial(_sums_of, self.coordinates, point, has_information=False))).gradient

    def pilot_sample(self) -> Self | None:
        """Return some of the rows, if there are so many that a fit to those is a worthwhile start."""
        if not isinstance(self.source, Rows):
            return None
        n_rows = len(self.source.y)
        run = n_rows // max(_PILOT_ROWS, _PILOT_ROWS_PER_PARAMETER * self.coordinates.rank)
        if run < 4:
            return None
        rows = self.source.subset(one_from_each_run(n_rows, run))
        weights = rows.case_weights
        if not weights.any():
            return None
        return replace(self, source=rows, n=int(np.count_nonzero(weights)), weight=float(weights.sum()))


def _each(source: Rows | Pass, work: Callable[[Rows], Any]) -> Iterator[Any]:
    return iter([work(source)]) if isinstance(source, Rows) else source(work)


def _count_and_summaries(rows: Rows) -> tuple[int, list[Summary]]:
    count = len(rows.y) if rows.weights is None else int(np.count_nonzero(rows.weights))
    return count, [summarise(matrix, rows.weights) for matrix in rows.matrices]


def _sums_of(coordinates: Coordinates, point: Array, rows: Rows, *, has_information: bool = True) -> Sums:
    return RowsAt(coordinates, point, rows).sums(has_information=has_information)
