"""Studies that have a fit's design, with another number of rows or groups."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lineal.models.core.problem import LoadedProblem
from lineal.models.core.units import Units
from lineal.numerics.arrays import Array

_MOST_VALUES_OF_A_STRATUM = 12


@dataclass(frozen=True, eq=False)
class Resizer:
    """This repeats all the units as often as they fit into n, and draws the rest in proportion from each stratum.

    Attributes:
        problem: The fit's problem.
        units: What is repeated whole.
        rows: The rows that count.
        strata: Each unit's stratum. Units of one stratum are alike in their factors and indicators.
    """

    problem: LoadedProblem
    units: Units
    rows: Array
    strata: Array

    @classmethod
    def of(cls, problem: LoadedProblem, units: Units, rows: Array, matrix: Array, tested: Array) -> Self:
        """The strata are ordered by the `tested` columns of the matrix first, which are then the best balanced."""
        codes = units.codes(problem, rows)
        if codes is None:
            codes = np.arange(len(rows))
        sizes = np.bincount(codes)
        strata = np.zeros(len(sizes), np.int64)
        for j in dict.fromkeys([*tested.tolist(), *range(matrix.shape[1])]):
            means = np.bincount(codes, matrix[rows, j]) / sizes
            values, ranks = np.unique(means.astype(np.float32), return_inverse=True)  # This ignores rounding error.
            if len(values) <= _MOST_VALUES_OF_A_STRATUM:
                strata = np.unique(strata * len(values) + ranks, return_inverse=True)[1]
        return cls(problem, units, rows, strata)

    @property
    def n_units(self) -> int:
        return len(self.strata)

    def resized(self, n: int, generator: np.random.Generator) -> LoadedProblem:
        """Return a problem of n units. The rest are a systematic sample, in which each unit has the same chance."""
        copies, rest = divmod(n, self.n_units)
        counts = np.full(self.n_units, copies)
        if rest:
            order = np.lexsort([generator.random(self.n_units), self.strata])
            places = (np.arange(rest) * self.n_units + generator.integers(self.n_units)) // rest
            counts[order[places]] += 1
        return self.units.resampled(self.problem, self.rows, counts).compacted()
