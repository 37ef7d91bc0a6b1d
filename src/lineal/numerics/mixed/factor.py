"""This module factorises Ω = Λ'Z'WZΛ + I, the precision of the spherical effects given the data.

The nested groupings are eliminated group by group, and the crossed ones are then factorised densely (Bates, Alday and
Kokandakar, 2025).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from lineal.numerics.arrays import Array
from lineal.numerics.mixed import factor_kernels as kernels
from lineal.numerics.mixed.factor_layout import Layout
from lineal.numerics.runtime.parallel import spans

_SOLVED_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class CrossProducts:
    """The matrix Z'WZ. `blocks` has, for each of the structure's pairs, an array of cells × k × k'."""

    layout: Layout
    blocks: Sequence[Array]

    @classmethod
    def of_rows(cls, layout: Layout, weights: Array | None = None) -> "CrossProducts":
        """Take the cross-products in one pass over the rows for each pair of groupings."""
        groupings = layout.structure.groupings
        blocks = []
        for pair in layout.structure.pairs:
            first = groupings[pair.first]
            second = groupings[pair.second]
            sums = np.zeros((len(pair.first_groups), first.width, second.width))
            kernels.add_products(pair.cells, first.effects, second.effects, weights, sums)
            blocks.append(sums)
        return cls(layout, blocks)

    @cached_property
    def group_sizes(self) -> list[Array]:
        """For each grouping, each group's weight on an average effect."""
        own_blocks = self.blocks[: len(self.layout.structure.groupings)]
        return [np.abs(np.einsum("jrr->j", own)) / own.shape[1] for own in own_blocks]

    def groups_with_weight(self) -> list[int]:
        return [int(np.count_nonzero(sizes)) for sizes in self.group_sizes]

    def resolutions(self) -> list[float]:
        """Return, for each grouping, about the error of an effect from the rows of a typical row's group."""
        return [float(np.sqrt(size.sum() / np.square(size).sum())) for size in self.group_sizes]

    def times(self, effects: Array) -> Array:
        """Return Z'WZ times a vector of effects, or times columns of them."""
        structure = self.layout.structure
        columns = np.ascontiguousarray(effects).reshape(structure.size, -1)
        result = np.zeros(columns.shape)
        parts = structure.split(columns)
        outs = structure.split(result)
        for pair, blocks in zip(structure.pairs, self.blocks, strict=True):
            first, second = pair.first_groups, pair.second_groups
            kernels.add_block_products(blocks, first, second, parts[pair.second], outs[pair.first])
            if pair.first != pair.second:
                kernels.add_block_products(blocks.swapaxes(1, 2), second, first, parts[pair.first], outs[pair.second])
        return result.reshape(effects.shape)


class Factorisation:
    """The factorisation of Ω at some roots Λ, which need be neither triangular nor invertible.

    It raises `numpy.linalg.LinAlgError` if the roots are so large that rounding leaves Ω indefinite.

    Attributes:
        products: The cross-products Z'WZ.
        roots: Each grouping's Λ.
        log_det: The logarithm of Ω's determinant.
    """

    def __init__(self, products: CrossProducts, roots: Sequence[Array]) -> None:
        self.products = products
        self.roots = roots
        self._layout = layout = products.layout
        self._structure = structure = layout.structure
        self._values = values = np.zeros(layout.size)
        for pair, blocks, places in zip(structure.pairs, products.blocks, layout.places, strict=True):
            scaled = np.dot(blocks.reshape(places.shape), _kronecker(roots[pair.first], roots[pair.second]))
            if pair.first == pair.second:
                scaled[:, :: blocks.shape[1] + 1] += 1
            values[places] = scaled

        kernels.eliminate(
            values, layout.starts, layout.split, layout.rows, structure.n_crossed, layout.coupling is None
        )
        pivots = values[layout.starts[:-1]]
        if not pivots.min() > 0:
            raise np.linalg.LinAlgError("The precision of the random effects is not positive definite.")
        self.log_det = float(np.log(pivots).sum())
        if structure.n_crossed:
            with structure.dense_threads:
                self.log_det += self._factorise_square(pivots)

    def _factorise_square(self, pivots: Array) -> float:
        """Factorise the Schur complement of the nested effects in place, and return its log-determinant."""
        square = self._layout.dense_square(self._values)
        if self._coupling is not None:
            scaled = self._coupling * np.sqrt(pivots)
            blas.dsyrk(-1.0, scaled, beta=1.0, c=square, lower=1, overwrite_c=1)
        _, failure = lapack.dpotrf(square, lower=1, overwrite_a=1, clean=0)
        if failure:
            raise np.linalg.LinAlgError("The precision of the random effects is not positive definite.")
        return 2 * float(np.log(square.diagonal()).sum())

    @cached_property
    def _coupling(self) -> Array | None:
        """The crossed rows of the nested columns of L, if they are worth writing out."""
        if self._layout.coupling is None:
            return None
        places, dense_places = self._layout.coupling
        coupling = np.zeros(self._layout.n_sparse * self._structure.n_crossed)
        coupling[dense_places] = self._values[places]
        return coupling.reshape(self._layout.n_sparse, -1).T

    def solve(self, right: Array) -> Array:
        """Return Ω⁻¹ times a vector, or times columns."""
        layout = self._layout
        solution = np.array(right.reshape(self._structure.size, -1), float, order="C")
        kernels.substitute_forward(self._values, layout.starts, layout.rows, solution)
        if self._structure.n_crossed:
            crossed = solution[layout.n_sparse :]
            crossed[:], _ = lapack.dpotrs(layout.dense_square(self._values), crossed, lower=1)
        kernels.substitute_back(self._values, layout.starts, layout.rows, solution)
        return solution.reshape(right.shape)

    @cached_property
    def inverse_blocks(self) -> list[Array]:
        """The blocks of Ω⁻¹ where Z'WZ has them. The first arrays are each grouping's own, as groups × k × k."""
        layout = self._layout
        n_crossed = self._structure.n_crossed
        inverse = np.zeros(layout.size)
        if n_crossed:
            square = layout.dense_square(inverse)
            square[:] = layout.dense_square(self._values)
            with self._structure.dense_threads:
                lapack.dpotri(square, lower=1, overwrite_c=1)
                if layout.coupling is not None:
                    places, dense_places = layout.coupling
                    inverse[places] = blas.dsymm(-1.0, square, self._coupling, lower=1).T.ravel()[dense_places]
        reads_dense = layout.coupling is None
        kernels.select_inverse(self._values, layout.starts, layout.split, layout.rows, n_crossed, reads_dense, inverse)
        blocks = self.products.blocks
        return [inverse[places].reshape(like.shape) for places, like in zip(layout.places, blocks, strict=True)]

    def log_det_gradient(self) -> list[Array]:
        """Return the derivative of `log_det` in each element of each Λ, with the weights held fixed.

        It is twice the sum of a grouping's diagonal blocks of Z'WZΛΩ⁻¹.
        """
        gradients = [np.zeros(root.shape) for root in self.roots]
        for pair, blocks, inverse in zip(self._structure.pairs, self.products.blocks, self.inverse_blocks, strict=True):
            n_cells, *shape = blocks.shape
            sums = 2 * np.dot(blocks.reshape(n_cells, -1).T, inverse.reshape(n_cells, -1)).reshape(*shape, *shape)
            gradients[pair.first] += np.einsum("rstu,su->rt", sums, self.roots[pair.second])
            if pair.first != pair.second:
                gradients[pair.second] += np.einsum("rstu,rt->su", sums, self.roots[pair.first])
        return gradients

    def covariances_of(self, position: int, first_groups: Array, second_groups: Array) -> Array:
        """Return the blocks of ΛΩ⁻¹Λ' between any groups of the pair of groupings at a position.

        Groups that never meet in the data lie outside the selected inverse, and their blocks are solved for.
        """
        structure = self._structure
        pair = structure.pairs[position]
        second = structure.groupings[pair.second]
        cells = pair.first_groups * second.n_groups + pair.second_groups
        wanted = first_groups * second.n_groups + second_groups
        found = np.minimum(cells.searchsorted(wanted), len(cells) - 1)
        blocks: Array = self._covariance_blocks[position][found]
        unmet = np.flatnonzero(cells[found] != wanted)
        groups, columns = np.unique(second_groups[unmet], return_inverse=True)
        for span in spans(len(groups), max(_SOLVED_CELLS // (structure.size * second.width), 1)):
            count = span.stop - span.start
            right = np.zeros((structure.size, count, second.width))
            structure.split(right)[pair.second][groups[span], :, np.arange(count)] = self.roots[pair.second].T
            solved = structure.split(structure.scaled(self.roots, self.solve(right)))[pair.first]
            here = (columns >= span.start) & (columns < span.stop)
            blocks[unmet[here]] = solved[first_groups[unmet[here]], :, columns[here] - span.start]
        return blocks

    @cached_property
    def _covariance_blocks(self) -> list[Array]:
        return self.covariance_blocks()

    def covariance_blocks(self) -> list[Array]:
        """Return the blocks of ΛΩ⁻¹Λ', the covariance of the effects given the data, in the order of the pairs."""
        covariances = []
        for pair, inverse in zip(self._structure.pairs, self.inverse_blocks, strict=True):
            change = _kronecker(self.roots[pair.first], self.roots[pair.second])
            covariances.append(np.dot(inverse.reshape(len(inverse), -1), change.T).reshape(inverse.shape))
        return covariances

    def row_variances(self) -> Array:
        """Return the diagonal of ZΛΩ⁻¹Λ'Z'. Times its weight, it is a row's leverage on the random effects."""
        groupings = self._structure.groupings
        variances = np.zeros(len(groupings[0].codes))
        for pair, blocks in zip(self._structure.pairs, self.covariance_blocks(), strict=True):
            counted = blocks if pair.first == pair.second else 2 * blocks
            first, second = groupings[pair.first], groupings[pair.second]
            kernels.add_forms(pair.cells, first.effects, second.effects, counted, variances)
        return variances


def _kronecker(first: Array, second: Array) -> Array:
    """Return the Kronecker product of two square matrices, in a tenth of the time that np.kron takes on small ones."""
    size = len(first) * len(second)
    return np.asarray((first[:, None, :, None] * second[None, :, None, :]).reshape(size, size))
