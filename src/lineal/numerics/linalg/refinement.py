"""Residuals and X'Wr to about 24 digits, from which least squares is refined to the limit of float64.

Numbers are split into pieces of so few bits, on a common grid, that BLAS multiplies and adds them without rounding
(Ozaki, Ogita, Oishi and Rump, 2012). Only the small remainders are rounded.
"""

from collections.abc import Iterable

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.linalg.implicit_matrix import BLOCK_CELLS, ImplicitMatrix
from lineal.numerics.runtime.parallel import in_parallel, spans

_MATRIX_BITS = 26
_VECTOR_BITS = 13  # With the matrix's bits, this leaves room for sums of `_MOST_TERMS`.
_MOST_TERMS = 8192


Products = tuple[Array, Array, float]  # X'Wr as the sum of two arrays, and r'Wr


def added(parts: Iterable[Products]) -> Products:
    total, carried, rss = np.zeros(1), np.zeros(1), 0.0
    for high, low, squares in parts:
        total, error = _two_sum(total, high)
        carried, rss = carried + error + low, rss + squares
    return total, carried, rss


def residual_products(matrix: ImplicitMatrix, combination: Array, weights: Array | None) -> Products:
    """For r = X @ combination."""

    def span_products(span: slice) -> Products:
        block = matrix.block(span)
        scale = _power_of_two_above(np.maximum(block.max(axis=1), -block.min(axis=1)))
        block /= scale[:, None]
        head = _rounded(block, 1.0, _MATRIX_BITS)
        block -= head
        residual, remainder = _product(head.T, block.T, combination * scale)
        weight = 1.0 if weights is None else weights[span]
        high, low = _product(head, block, residual * weight)
        low += np.dot(head, remainder * weight)
        return high * scale, low * scale, float(np.dot(residual, residual * weight))

    size = min(_MOST_TERMS, max(BLOCK_CELLS // matrix.width, 256))
    return added(in_parallel(span_products, spans(matrix.n_rows, size)))


def _power_of_two_above(values: Array) -> Array:
    power: Array = np.ldexp(1.0, np.frexp(values)[1])
    return power


def _rounded(values: Array, bound: Array | float, bits: int) -> Array:
    """Round values under `bound`, a power of two, to multiples of bound / 2^bits."""
    magnet = 1.5 * 2.0 ** (52 - bits) * bound
    rounded: Array = values + magnet
    rounded -= magnet
    return rounded


def _two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded sum, and exactly what rounding lost."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def _product(head: Array, tail: Array, vector: Array) -> tuple[Array, Array]:
    """(head + tail) @ vector, as a sum of two numbers."""
    bound = _power_of_two_above(np.abs(vector).max())
    first = _rounded(vector, bound, _VECTOR_BITS)
    second = _rounded(vector - first, bound, 2 * _VECTOR_BITS)
    high, low = _two_sum(np.dot(head, first), np.dot(head, second))
    return _two_sum(high, low + np.dot(head, vector - first - second) + np.dot(tail, vector))
