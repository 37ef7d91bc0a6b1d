"""This module finds where each block of Z'WZ lies in the array that `factor_kernels` works on."""

from functools import cached_property

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.mixed.structure import Pair, Structure

_BLAS_ADVANTAGE = 25  # A dense product does about this many operations in the time that a sparse one does one.
_MOST_COUPLING_CELLS = 20_000_000


class Layout:
    """A layout depends only on which groups meet, so one serves every θ and every set of weights.

    Attributes:
        structure: The random effects.
        n_sparse: The number of sparse columns, which are the effects of the nested groupings.
        starts: Where each sparse column begins, and lastly where the dense square does.
        split: Where each sparse column's rows among the crossed effects begin.
        rows: The row of each element of the sparse columns.
        places: For each of the structure's pairs, the place of each element of each cell's block, as cells × k·k'.
        size: The length of the array.
    """

    def __init__(self, structure: Structure) -> None:
        self.structure = structure
        self.n_sparse = structure.size - structure.n_crossed
        lengths = np.zeros(self.n_sparse, np.intp)
        crossed_lengths = np.zeros(self.n_sparse, np.intp)
        depths = [self._depths(pair, lengths, crossed_lengths) for pair in structure.pairs]
        self.starts = np.concatenate([[0], lengths.cumsum()])
        self.split = self.starts[1:] - crossed_lengths
        self.size = int(self.starts[-1]) + structure.n_crossed**2
        self.rows = np.empty(self.starts[-1], np.intp)
        self.places = [self._places(pair, depth) for pair, depth in zip(structure.pairs, depths, strict=True)]

    def _effects(self, index: int, groups: Array) -> Array:
        """Return the positions, groups × k, of some groups' effects."""
        width = self.structure.groupings[index].width
        return np.asarray(self.structure.starts[index] + groups[:, None] * width + np.arange(width))

    def _depths(self, pair: Pair, lengths: Array, crossed_lengths: Array) -> Array | None:
        """Return how far down its sparse column each element of a pair's blocks is, and lengthen the columns."""
        if pair.first in self.structure.crossed:
            return None
        first = self.structure.groupings[pair.first]
        start = self.structure.starts[pair.first]
        columns = slice(start, start + first.size)
        within = np.arange(self.structure.groupings[pair.second].width)
        if pair.first == pair.second:
            lengths[columns] = np.tile(first.width - within, first.n_groups)
            return np.asarray(np.abs(within[:, None] - within))
        counts = np.bincount(pair.first_groups, minlength=first.n_groups)
        ranks = np.arange(len(pair.first_groups)) - (counts.cumsum() - counts)[pair.first_groups]
        above = lengths[self._effects(pair.first, pair.first_groups)] + len(within) * ranks[:, None]
        added = (len(within) * counts).repeat(first.width)
        lengths[columns] += added
        if pair.second in self.structure.crossed:
            crossed_lengths[columns] += added
        return np.asarray(above[:, :, None] + within)

    def _places(self, pair: Pair, depths: Array | None) -> Array:
        first = self._effects(pair.first, pair.first_groups)[:, :, None]
        second = self._effects(pair.second, pair.second_groups)[:, None, :]
        columns = np.minimum(first, second)
        rows = np.maximum(first, second)
        if depths is None:
            places = self.starts[-1] + (columns - self.n_sparse) * self.structure.n_crossed + rows - self.n_sparse
        else:
            places = self.starts[columns] + depths
            self.rows[places] = rows
        return np.asarray(places.reshape(len(places), -1))

    def dense_square(self, values: Array) -> Array:
        """Return a view of the dense square in Fortran's order. Its lower triangle is the one in use."""
        n_crossed = self.structure.n_crossed
        return values[self.starts[-1] :].reshape(n_crossed, n_crossed).T

    @cached_property
    def coupling(self) -> tuple[Array, Array] | None:
        """The places of the elements that join nested to crossed effects, here and in a dense matrix of their own.

        It is None if they are so sparse that BLAS would be slower than the kernels.
        """
        n_crossed = self.structure.n_crossed
        if not n_crossed or self.n_sparse * n_crossed > _MOST_COUPLING_CELLS:
            return None
        counts = self.starts[1:] - self.split
        if _BLAS_ADVANTAGE * int(counts @ counts) < self.n_sparse * n_crossed**2:
            return None
        places = np.flatnonzero(self.rows >= self.n_sparse)
        columns = np.arange(self.n_sparse).repeat(counts)
        return places, columns * n_crossed + self.rows[places] - self.n_sparse
