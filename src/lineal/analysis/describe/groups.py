"""Splitting rows by one or more grouping columns."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.data.columns import Factor
from lineal.numerics.arrays import Array

# Up to this many cells, one scan of the rows for each cell is faster than one sort.
_MOST_CELLS_SCANNED = 6


@dataclass(frozen=True)
class Cells:
    """The combinations of some factors' levels that occur in the data. With no factors, all rows are in one cell.

    Attributes:
        codes: The number of each row's cell, or −1 where a grouping value is missing.
        keys: Each cell's level of every factor.
    """

    codes: Array
    keys: list[tuple[str, ...]]

    @classmethod
    def of(cls, factors: Sequence[Factor], n_rows: int) -> "Cells":
        """Cross the factors, with the last varying fastest, and keep the cells that have rows."""
        cells = cls(np.zeros(n_rows, np.intp), [()])
        for factor in factors:
            cells = cells._crossed_with(factor)
        return cells

    @property
    def _is_ungrouped(self) -> bool:
        return self.keys == [()]

    def _crossed_with(self, factor: Factor) -> "Cells":
        """Divide each cell by the levels of one more factor."""
        n_levels = len(factor.levels)
        n_possible = len(self.keys) * n_levels
        codes: Array = factor.codes.astype(np.intp, copy=False)
        if not self._is_ungrouped:
            is_missing = (self.codes < 0) | (codes < 0)
            codes = np.where(is_missing, -1, self.codes * n_levels + codes)

        occupied = _occupied_cells(codes, n_possible)
        if len(occupied) < n_possible:
            codes = np.where(codes < 0, -1, occupied.searchsorted(codes))

        keys = []
        for code in occupied.tolist():
            cell, level = divmod(code, n_levels)
            keys.append((*self.keys[cell], factor.levels[level]))
        return Cells(codes, keys)

    @property
    def names(self) -> list[str]:
        """Each cell's levels, joined by commas."""
        return [", ".join(key) for key in self.keys]

    @cached_property
    def rows(self) -> list[Array]:
        """The positions of each cell's rows."""
        n_cells = len(self.keys)
        if n_cells <= _MOST_CELLS_SCANNED:
            return [np.flatnonzero(self.codes == cell) for cell in range(n_cells)]

        # Rows without a cell get the code 0 and come first. NumPy sorts small integer types in linear time.
        shifted = self.codes + 1
        order = shifted.astype(np.min_scalar_type(n_cells)).argsort(kind="stable")
        ends = np.bincount(shifted, minlength=n_cells + 1).cumsum()
        return [order[ends[cell] : ends[cell + 1]] for cell in range(n_cells)]

    def split(self, values: Array) -> list[Array]:
        """Return the values of each cell."""
        if self._is_ungrouped:
            return [values]
        return [values[rows] for rows in self.rows]

    def tally(self, factor: Factor, weights: Array | None = None) -> Array:
        """Count or weigh a factor's values, in a table with a row for each cell and a column for each level."""
        # An extra first row and column collect the missing codes, and are dropped at the end.
        height = len(self.keys) + 1
        width = len(factor.levels) + 1
        positions = (self.codes + 1) * width + factor.codes + 1
        counts = np.bincount(positions, weights, height * width).reshape(height, width)
        return counts[1:, 1:]


def _occupied_cells(codes: Array, n_possible: int) -> Array:
    """Return the codes that occur, other than −1, in ascending order."""
    if n_possible > len(codes):  # A counter for every possible cell could take far more memory than the rows.
        distinct = np.sort(np.unique_values(codes))
    else:
        distinct = np.flatnonzero(np.bincount(codes + 1)) - 1
    occupied: Array = distinct[distinct >= 0]
    return occupied


def group_headings(by: Sequence[str], statistics: Container[str]) -> list[str]:
    """Name the grouping columns of a tidy table. One whose name another column has gets an underscore."""
    headings = []
    for name in by:
        is_taken = name == "variable" or name in statistics
        headings.append(f"{name}_" if is_taken else name)
    return headings
