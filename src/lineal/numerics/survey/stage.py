"""One stage of a stratified sample, and the covariance of totals that it gives.

With t the total in each of a stratum's n sampled units, and f its sampling fraction, the stratum adds
(1 − f) n / (n − 1) Σ (t − t̄)(t − t̄)' to the covariance of the estimated totals.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.linalg.sandwich import sums_by_cluster
from lineal.numerics.runtime.parallel import spans

# What to do about a stratum with one unit, in which no variance can be estimated.
Lonely: TypeAlias = Literal["refuse", "adjust", "average", "certainty"]

_BLOCK_CELLS = 30_000  # A block of this size is factored within the cache.


@dataclass(frozen=True, eq=False)
class Stage:
    """The sampling units that some rows lie in. The strata's other units have totals of zero, and still count.

    Attributes:
        units: Each row's unit, numbered from 0 among the units that have a row.
        strata: Each of those units' stratum, numbered likewise.
        sizes: The number of units that were sampled in each of those strata, with or without a row here.
        fractions: Each stratum's sampling fraction, which is zero for sampling with replacement.
        chances: The probability that the earlier stages reached each stratum.
        lonely: The rule for a stratum with one unit.
    """

    units: Array
    strata: Array
    sizes: Array
    fractions: Array
    chances: Array
    lonely: Lonely

    @property
    def n_units(self) -> int:
        return len(self.strata)

    @property
    def n_strata(self) -> int:
        return len(self.sizes)

    @property
    def is_lonely(self) -> Array:
        """Whether each stratum has one unit that stands for others. One that is all of its stratum has no variance."""
        return np.asarray((self.sizes == 1) & (self.fractions < 1))

    def take(self, rows: Array) -> "Stage":
        """Return the stage on some of its rows."""
        kept_units, units = _renumbered(self.units[rows], self.n_units)
        kept, strata = _renumbered(self.strata[kept_units], self.n_strata)
        return Stage(units, strata, self.sizes[kept], self.fractions[kept], self.chances[kept], self.lonely)

    @property
    def _multipliers(self) -> Array:
        """What each stratum's sum of squares is multiplied by."""
        multipliers = self.chances * (1 - self.fractions) * self.sizes / np.maximum(self.sizes - 1, 1)
        if self.lonely == "adjust":
            return np.asarray(multipliers)
        is_lonely = self.is_lonely
        multipliers[is_lonely] = 0
        if self.lonely == "average" and not is_lonely.all():
            multipliers /= 1 - is_lonely.mean()
        return np.asarray(multipliers)

    @property
    def _centring(self) -> Array:
        """What turns a stratum's total into its centre. A lonely unit is measured from the mean score, which is 0."""
        return np.where(self.sizes > 1, 1 / self.sizes, 0.0)

    def deviations(self, totals: Array) -> Iterator[Array]:
        """Turn the units' totals, units × k, into blocks of rows whose cross-products add up to the covariance."""
        if totals.shape[1] == 1:
            sums = np.bincount(self.strata, totals[:, 0], self.n_strata)[:, None]
        else:
            _, sums = sums_by_cluster(self.strata, np.ones(self.n_units), totals)
        centres = sums * self._centring[:, None]
        roots = np.sqrt(self._multipliers)
        for span in spans(self.n_units, max(_BLOCK_CELLS // totals.shape[1], 8 * totals.shape[1])):
            strata = self.strata[span]
            yield (totals[span] - centres.take(strata, axis=0)) * roots[strata, None]
        n_absent = self.sizes - np.bincount(self.strata, minlength=self.n_strata)
        yield centres * (roots * np.sqrt(n_absent))[:, None]

    def cell_covariance(self, cells: Array, weights: Array, n_cells: int) -> Array:
        """Return the covariance of the weights' totals in some cells. Most units miss most cells, so this is sparse."""
        from scipy.sparse import csr_array

        strata = self.strata[self.units]
        scaled = weights * np.sqrt(self._multipliers)[strata]
        of_units = csr_array((scaled, (self.units, cells)), (self.n_units, n_cells))
        of_strata = csr_array((scaled * np.sqrt(self._centring)[strata], (strata, cells)), (self.n_strata, n_cells))
        return np.asarray((of_units.T @ of_units - of_strata.T @ of_strata).toarray())


def _renumbered(codes: Array, count: int) -> tuple[Array, Array]:
    """Return the codes that occur, and each code's position among them."""
    is_met = np.zeros(count, bool)
    is_met[codes] = True
    met = np.flatnonzero(is_met)
    position = np.empty(count, np.intp)
    position[met] = np.arange(len(met))
    return met, position[codes]
