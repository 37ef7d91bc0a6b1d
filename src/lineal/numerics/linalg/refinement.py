"""This module computes residuals r and X'Wr to about 24 digits, to refine least squares to the limit of float64.

Numbers are split into pieces of so few bits, on a common grid, that BLAS multiplies and adds them without rounding
(Ozaki, Ogita, Oishi and Rump, 2012). Only the small remainders are rounded.
"""

from collections.abc import Iterable

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.linalg.implicit_matrix import BLOCK_CELLS, ImplicitMatrix
from lineal.numerics.runtime.parallel import in_parallel, spans

_FRACTION_BITS = 52  # A float64 stores this many bits after the binary point.
_MATRIX_BITS = 26
_VECTOR_BITS = 13  # With the matrix's bits, this leaves room for sums of `_MOST_TERMS`.
_MOST_TERMS = 8192
_FEWEST_SPAN_ROWS = 256

# These are the high and the low part of X'Wr, which is their sum, and then r'Wr.
Products = tuple[Array, Array, float]


def added(parts: Iterable[Products]) -> Products:
    """Add up the products of several sets of rows, keeping the extra precision."""
    total_high = np.zeros(1)
    total_low = np.zeros(1)
    total_rss = 0.0
    for high, low, rss in parts:
        total_high, rounding_error = _two_sum(total_high, high)
        total_low = total_low + rounding_error + low
        total_rss = total_rss + rss
    return total_high, total_low, total_rss


def residual_products(matrix: ImplicitMatrix, combination: Array, weights: Array | None) -> Products:
    """Return X'Wr and r'Wr for the residuals r = X @ combination, where X includes the response."""

    def span_products(span: slice) -> Products:
        block = matrix.block(span)
        largest = np.maximum(block.max(axis=1), -block.min(axis=1))
        scale = _power_of_two_above(largest)
        block /= scale[:, None]
        head = _rounded(block, 1.0, _MATRIX_BITS)
        tail = np.subtract(block, head, out=block)

        residual, residual_low = _precise_product(head.T, tail.T, combination * scale)
        span_weights = 1.0 if weights is None else weights[span]
        weighted_residual = residual * span_weights
        high, low = _precise_product(head, tail, weighted_residual)
        low += np.dot(head, residual_low * span_weights)
        rss = float(np.dot(residual, weighted_residual))
        return high * scale, low * scale, rss

    span_rows = min(_MOST_TERMS, max(BLOCK_CELLS // matrix.width, _FEWEST_SPAN_ROWS))
    return added(in_parallel(span_products, spans(matrix.n_rows, span_rows)))


def _power_of_two_above(values: Array) -> Array:
    _, exponents = np.frexp(values)
    power: Array = np.ldexp(1.0, exponents)
    return power


def _rounded(values: Array, bound: Array | float, bits: int) -> Array:
    """Round values under `bound`, a power of two, to multiples of bound / 2^bits."""
    # The last bit of this number is worth bound / 2^bits, so adding it rounds away everything smaller.
    offset = 1.5 * 2.0 ** (_FRACTION_BITS - bits) * bound
    rounded: Array = values + offset
    rounded -= offset
    return rounded


def _two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """Return the rounded sum of a and b, and exactly what the rounding lost."""
    total = a + b
    from_b = total - a
    from_a = total - from_b
    return total, (a - from_a) + (b - from_b)


def _precise_product(head: Array, tail: Array, vector: Array) -> tuple[Array, Array]:
    """Return (head + tail) @ vector as a high and a low part, where `head` has only `_MATRIX_BITS` bits."""
    bound = _power_of_two_above(np.abs(vector).max())
    first = _rounded(vector, bound, _VECTOR_BITS)
    second = _rounded(vector - first, bound, 2 * _VECTOR_BITS)
    remainder = vector - first - second
    high, low = _two_sum(np.dot(head, first), np.dot(head, second))  # These two products are exact.
    return _two_sum(high, low + np.dot(head, remainder) + np.dot(tail, vector))
