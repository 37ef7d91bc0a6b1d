"""A design's orthonormal basis on one span of rows, with the weighted sums that a likelihood's derivatives need."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.linalg.cross_products import column_sums, signed_products
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix
from lineal.numerics.vector_glm.coordinates import Basis

_FEWEST_CELLS = 6_000  # In a smaller block, the calls cost more than the arithmetic.


class SpanBasis(ABC):
    @abstractmethod
    def times(self, coordinates: Array) -> Array:
        """Turn predictors × columns coordinates into predictors × rows values."""

    @abstractmethod
    def sums(self, values: Array) -> Array:
        """Return each column's sum of products with each row of `values`, which has a value for each of the span's."""

    @abstractmethod
    def grams(self, weights: Sequence[Array]) -> Sequence[Array] | Array:
        """Return the columns' cross-products under each of some weights, which may be negative."""


class WrittenBasis(SpanBasis):
    """`block` holds the basis itself, as columns × rows."""

    def __init__(self, block: Array) -> None:
        self.block = block

    def times(self, coordinates: Array) -> Array:
        return np.asarray(np.dot(coordinates, self.block))

    def sums(self, values: Array) -> Array:
        return np.asarray(np.dot(values, self.block.T))

    def grams(self, weights: Sequence[Array]) -> Sequence[Array] | Array:
        """Under many weights it is quicker to multiply each pair of columns once, which also halves the sums."""
        width, n_rows = self.block.shape
        if 3 * len(weights) < max(width, 12) or width * n_rows < _FEWEST_CELLS:
            return [np.dot(self.block * each, self.block.T) for each in weights]
        stacked = np.array(weights)
        sums = []
        products = np.empty((width, n_rows))
        for j, column in enumerate(self.block):
            np.multiply(self.block[j:], column, out=products[j:])
            sums.append(np.dot(stacked, products[j:].T))
        return np.hstack(sums)[:, _places_in_triangle(width)]


@cache
def _places_in_triangle(width: int) -> Array:
    """Return the place of each entry of a symmetric matrix among those of its upper triangle."""
    places = np.zeros((width, width), np.intp)
    upper = np.triu_indices(width)
    places[upper] = np.arange(len(upper[0]))
    return np.asarray(np.maximum(places, places.T))


class CellBasis(SpanBasis):
    """A wide factor's columns are never written out: sums are taken within its cells, and whitened afterwards."""

    def __init__(self, basis: Basis, matrix: ImplicitMatrix, span: slice) -> None:
        self._basis = basis
        self._matrix = matrix
        self._span = span
        self._dense = matrix.dense_block(span, basis.shift)

    def times(self, coordinates: Array) -> Array:
        return self._matrix.multiplier(self._basis.whitener @ coordinates.T)(self._span, self._dense)

    def sums(self, values: Array) -> Array:
        sums = [column_sums(self._matrix, self._span, self._dense, each) for each in values]
        return np.asarray(np.dot(sums, self._basis.whitener))

    def grams(self, weights: Sequence[Array]) -> Sequence[Array]:
        whitener = self._basis.whitener
        products = (signed_products(self._matrix, self._span, self._dense, each) for each in weights)
        return [np.dot(whitener.T, np.dot(each, whitener)) for each in products]
