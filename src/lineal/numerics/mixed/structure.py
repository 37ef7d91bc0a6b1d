"""This module describes a model's random effects: which rows share them, and how θ gives their covariance.

The effects of one group are b = Λu, where u is spherical. Every group of a grouping has the same k × k root Λ.
"""

import itertools
import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from lineal.numerics.arrays import Array, weighted_sum
from lineal.numerics.mixed.factor_kernels import add_effects, add_products, multiply_groups
from lineal.numerics.runtime.parallel import blas_threads_for

_DEPENDENT = 1e-11  # A column this near the span of earlier ones, for its length, is aliased.
_MOST_TABLE_CELLS_PER_ROW = 8


@dataclass(frozen=True, eq=False)
class Grouping:
    """A grouping factor, with all the effects that vary over its groups.

    Attributes:
        codes: Each row's group, numbered from 0.
        n_groups: The number of groups.
        effects: The k × n internal columns. Within a block they are orthogonal, and have a mean square of 1.
        transform: The k × k matrix T for which the internal columns are ZT. An internal effect b is Tb to the user.
        blocks: The runs of effects that may be correlated with each other.
    """

    codes: Array
    n_groups: int
    effects: Array
    transform: Array
    blocks: tuple[slice, ...]

    @classmethod
    def of_columns(cls, codes: Array, n_groups: int, columns: Array, blocks: Sequence[slice]) -> "Grouping":
        """Standardise the k × n columns in place, by Gram and Schmidt's method, so that units and origins vanish.

        A column that the earlier ones of its block determine becomes zero, and so does its column of the transform.
        """
        width, n_rows = columns.shape
        transform = np.eye(width)
        for block in blocks:
            for j in range(block.start, block.stop):
                column = columns[j]
                explained = 0.0
                for earlier in range(block.start, j):
                    slope = weighted_sum(columns[earlier], column) / n_rows
                    column -= slope * columns[earlier]
                    transform[:, j] -= slope * transform[:, earlier]
                    explained += slope**2
                mean_square = weighted_sum(column, column) / n_rows
                scale = 1 / math.sqrt(mean_square) if mean_square > _DEPENDENT**2 * explained else 0.0
                if scale != 1:
                    column *= scale
                    transform[:, j] *= scale
        return cls(codes.astype(np.intp, copy=False), n_groups, columns, transform, tuple(blocks))

    @cached_property
    def width(self) -> int:
        """The number of effects that each group has."""
        return len(self.transform)

    @cached_property
    def size(self) -> int:
        """The number of effects in all the groups."""
        return self.n_groups * self.width

    @cached_property
    def free(self) -> tuple[Array, Array]:
        """The rows and the columns of the free elements of Λ, which is lower triangular within each block."""
        pairs = [
            (row, column)
            for block in self.blocks
            for column in range(block.start, block.stop)
            for row in range(column, block.stop)
        ]
        rows, columns = np.array(pairs).T
        return rows, columns

    def is_nested_in(self, outer: "Grouping") -> bool:
        """Say whether each of these groups lies within one of the outer."""
        if outer.n_groups > self.n_groups:
            return False
        outer_of = np.zeros(self.n_groups, np.intp)
        outer_of[self.codes] = outer.codes
        return bool((outer_of[self.codes] == outer.codes).all())


@dataclass(frozen=True, eq=False)
class Pair:
    """The cells in which two groupings meet, or the groups of one grouping. Each is a block of Z'WZ.

    Attributes:
        first: The index of the grouping that is eliminated first.
        second: The index of the other, which may be the same.
        cells: Each row's cell. Cells are in order of their first group, and then of their second.
        first_groups: Each cell's group in the first grouping.
        second_groups: Its group in the second.
    """

    first: int
    second: int
    cells: Array
    first_groups: Array
    second_groups: Array


class Structure:
    """All the random effects of a model.

    A vector of effects has those of each group together. `split` finds each grouping's part of it.

    Attributes:
        groupings: The groupings, in the order given.
        nested: The indices of a chain of groupings, each nested in the next, that are eliminated group by group.
        crossed: The indices of the others, whose effects are factorised as one dense matrix.
        starts: Where each grouping's effects begin in a vector of effects.
        size: The number of effects.
        n_crossed: The number of effects of the crossed groupings, which come last.
    """

    def __init__(self, groupings: Sequence[Grouping]) -> None:
        self.groupings = tuple(groupings)
        self.nested = _largest_chain(self.groupings)
        self.crossed = [index for index in range(len(groupings)) if index not in self.nested]
        self.starts = [0] * len(groupings)
        self.size = 0
        for index in self.nested + self.crossed:
            self.starts[index] = self.size
            self.size += groupings[index].size
        self.n_crossed = sum(groupings[index].size for index in self.crossed)

    @cached_property
    def pairs(self) -> list[Pair]:
        """Each grouping with itself, in the order given, followed by each pair of different groupings."""
        pairs = []
        for index, grouping in enumerate(self.groupings):
            groups = np.arange(grouping.n_groups)
            pairs.append(Pair(index, index, grouping.codes, groups, groups))
        for first, second in itertools.combinations(self.nested + self.crossed, 2):
            one = self.groupings[first]
            other = self.groupings[second]
            cells, first_groups, second_groups = crossed_codes(one.codes, one.n_groups, other.codes, other.n_groups)
            pairs.append(Pair(first, second, cells, first_groups, second_groups))
        return pairs

    @property
    def dense_threads(self) -> AbstractContextManager[None]:
        """The context for SciPy's calls on the crossed effects, within a fit that holds BLAS to one thread.

        NumPy and SciPy each have a pool of threads, and the two slow each other if both are awake.
        """
        return blas_threads_for(self.n_crossed)

    def split(self, effects: Array) -> list[Array]:
        """Return views, groups × k × any further axes, of each grouping's part of an array with a row per effect."""
        return [
            effects[start : start + grouping.size].reshape(grouping.n_groups, grouping.width, *effects.shape[1:])
            for start, grouping in zip(self.starts, self.groupings, strict=True)
        ]

    def scaled(self, matrices: Sequence[Array], effects: Array) -> Array:
        """Multiply each group's effects by its grouping's k × k matrix. With the roots, this turns u into Λu."""
        columns = np.ascontiguousarray(effects).reshape(self.size, -1)
        result = np.empty(columns.shape)
        for matrix, part, out in zip(matrices, self.split(columns), self.split(result), strict=True):
            multiply_groups(np.ascontiguousarray(matrix), part, out)
        return result.reshape(effects.shape)

    def along(self, directions: Sequence[Array], effects: Array) -> Array:
        """Return a column for each parameter: its k × k direction times its grouping's effects, and 0 elsewhere."""
        result = np.zeros((self.size, self.n_parameters))
        parts = zip(directions, self.parameter_spans, self.split(effects), self.split(result), strict=True)
        for stack, span, part, out in parts:
            out[:, :, span] = np.dot(part, stack.transpose(2, 1, 0).reshape(part.shape[1], -1)).reshape(*part.shape, -1)
        return result

    def times(self, effects: Array) -> Array:
        """Return Zb, which is n or m × n, for a vector of internal effects or m columns of them."""
        columns = np.ascontiguousarray(effects).reshape(self.size, -1)
        result = np.zeros((columns.shape[1], len(self.groupings[0].codes)))
        for grouping, part in zip(self.groupings, self.split(columns), strict=True):
            add_effects(grouping.codes, grouping.effects, part, result)
        return result[0] if effects.ndim == 1 else result

    def transposed_times(self, values: Array, weights: Array | None = None) -> Array:
        """Return Z'Wv, which is q or q × m, for n or m × n values."""
        rows = np.atleast_2d(values)
        result = np.zeros((self.size, len(rows)))
        for grouping, out in zip(self.groupings, self.split(result), strict=True):
            add_products(grouping.codes, grouping.effects, rows, weights, out)
        return result[:, 0] if values.ndim == 1 else result

    @cached_property
    def parameter_spans(self) -> list[slice]:
        """Each grouping's part of θ."""
        stops = itertools.accumulate((len(grouping.free[0]) for grouping in self.groupings), initial=0)
        return [slice(start, stop) for start, stop in itertools.pairwise(stops)]

    @cached_property
    def n_parameters(self) -> int:
        return int(self.parameter_spans[-1].stop)

    def roots(self, theta: Array) -> list[Array]:
        """Return each grouping's lower-triangular Λ."""
        roots = []
        for grouping, span in zip(self.groupings, self.parameter_spans, strict=True):
            root = np.zeros((grouping.width, grouping.width))
            root[grouping.free] = theta[span]
            roots.append(root)
        return roots

    def packed(self, matrices: Sequence[Array]) -> Array:
        """Return the free elements of a k × k matrix for each grouping, in θ's order. This undoes `roots`."""
        return np.concatenate([matrix[each.free] for matrix, each in zip(matrices, self.groupings, strict=True)])


def crossed_codes(first: Array, n_first: int, second: Array, n_second: int) -> tuple[Array, Array, Array]:
    """Number in order the combinations of two sets of codes that occur. Return each row's, and each one's two codes."""
    keys = first.astype(np.int64) * n_second + second
    if n_first * n_second <= _MOST_TABLE_CELLS_PER_ROW * len(keys):
        occurs = np.zeros(n_first * n_second, bool)
        occurs[keys] = True
        cells = (occurs.cumsum() - 1)[keys]
        distinct = np.flatnonzero(occurs)
    else:
        cells, distinct = pd.factorize(keys, sort=True)
    return cells.astype(np.intp, copy=False), distinct // n_second, distinct % n_second


def _largest_chain(groupings: Sequence[Grouping]) -> list[int]:
    """Return the chain of nested groupings, from the innermost, that has the most effects."""
    chains: dict[int, list[int]] = {}

    def size(chain: list[int]) -> int:
        return sum(groupings[index].size for index in chain)

    for index in sorted(range(len(groupings)), key=lambda index: groupings[index].n_groups):
        around = [chain for outer, chain in chains.items() if groupings[index].is_nested_in(groupings[outer])]
        chains[index] = [index, *max(around, key=size, default=[])]
    return max(chains.values(), key=size)
