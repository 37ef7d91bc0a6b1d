"""Rows split by the cells of one or more grouping columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lineal.data.columns import Factor
from lineal.numerics.arrays import Array


@dataclass(frozen=True)
class Cells:
    """`codes` gives each row's cell, −1 where a grouping value is missing. `keys` are the cells' levels."""

    codes: Array
    keys: list[tuple[str, ...]]

    @classmethod
    def of(cls, factors: Sequence[Factor], n_rows: int) -> "Cells":
        """Only the cells that have rows, the last factor varying fastest."""
        codes: Array = np.zeros(n_rows, np.intp)
        keys: list[tuple[str, ...]] = [()]
        for factor in factors:
            size = len(factor.levels)
            crossed = factor.codes.astype(np.intp, copy=False)
            if keys != [()]:
                crossed = np.where((codes < 0) | (crossed < 0), -1, codes * size + crossed)
            met = (
                np.unique_values(crossed) if len(keys) * size > n_rows else np.flatnonzero(np.bincount(crossed + 1)) - 1
            )
            met = np.sort(met[met >= 0])
            codes = crossed if len(met) == len(keys) * size else np.where(crossed < 0, -1, met.searchsorted(crossed))
            keys = [(*keys[cell // size], factor.levels[cell % size]) for cell in met.tolist()]
        return cls(codes, keys)

    @property
    def names(self) -> list[str]:
        return [", ".join(key) for key in self.keys]

    @cached_property
    def rows(self) -> list[Array]:
        if len(self.keys) <= 6:  # A scan for each cell beats a sort.
            return [np.flatnonzero(self.codes == cell) for cell in range(len(self.keys))]
        order = (self.codes + 1).astype(np.min_scalar_type(len(self.keys))).argsort(kind="stable")
        return np.split(order, np.bincount(self.codes + 1, minlength=len(self.keys) + 1).cumsum())[1:-1]

    def split(self, values: Array) -> list[Array]:
        return [values] if self.keys == [()] else [values[rows] for rows in self.rows]

    def tally(self, factor: Factor) -> Array:
        """Counts, with a row for each cell and a column for each level."""
        shape = len(self.keys) + 1, len(factor.levels) + 1
        return np.bincount((self.codes + 1) * shape[1] + factor.codes + 1, minlength=shape[0] * shape[1]).reshape(
            shape
        )[1:, 1:]
