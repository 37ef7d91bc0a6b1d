"""All that least squares needs of the rows: the triangular factor of [1 X y]."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lineal.numerics.arrays import EPSILON, Array
from lineal.numerics.linalg.cross_products import Weigher, cross_products, weighed_block
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix
from lineal.numerics.linalg.triangular import invert_upper, semidefinite_root, triangular_factor

_SMALL_WORK = 200_000  # rows × columns² below which QR costs no more than the set-up of anything else
_SHIFT_SAMPLE = 256
_CROSS_PRODUCT_ERROR = 1e-10  # the largest bound on relative error at which cross-products are trusted
_LEAST_PIVOT = 1e-9


@dataclass(frozen=True)
class Summary:
    """root'root = X'WX. Below its first row, which holds the means, `root` is the factor of the centred columns.

    The weighted means are `shift` + `drift`: two numbers, so that a huge offset costs no digits.
    """

    root: Array
    shift: Array
    drift: Array
    by_qr: bool

    @property
    def means(self) -> Array:
        means: Array = self.shift + self.drift
        return means


@np.errstate(over="ignore", invalid="ignore")  # The caller refuses a summary that has overflowed.
def summarise(matrix: ImplicitMatrix, weights: Array | None = None) -> Summary:
    """Take cross-products where an error bound allows it, and Householder QR elsewhere."""
    if matrix.n_rows * matrix.width**2 <= _SMALL_WORK:
        block = matrix.block(slice(None))
        shift = _centre(matrix, block, weights)
        block -= shift[:, None]
        return _summary(_block_factor(block, weights), shift, by_qr=True)
    return summarise_shifted(matrix, choose_shift(matrix, weights), weights)


def merged(summaries: Iterable[Summary]) -> Summary:
    """Of all the parts' rows together, about the first part's shift."""
    parts = iter(summaries)
    total = next(parts)
    for part in parts:
        roots = []
        for each in (total, part):
            roots += [each.root[0, 0] * (each.drift + (each.shift - total.shift))[None], each.root[1:]]
        total = _summary(triangular_factor(np.vstack(roots)), total.shift, by_qr=total.by_qr or part.by_qr)
    return total


def choose_shift(matrix: ImplicitMatrix, weights: Array | None) -> Array:
    """Rough means, from rows spread over the data."""
    sample = np.arange(0, matrix.n_rows, max(1, matrix.n_rows // _SHIFT_SAMPLE))
    if weights is not None and not weights[sample].any():
        sample = np.flatnonzero(weights)[:_SHIFT_SAMPLE]
    return _centre(matrix, matrix.block(sample), None if weights is None else weights[sample])


def summarise_shifted(matrix: ImplicitMatrix, shift: Array, weights: Array | Weigher | None) -> Summary:
    with np.errstate(over="ignore", invalid="ignore"):
        root = _trusted_root(cross_products(matrix, shift, weights), matrix, shift, weights)
    if root is not None:
        return _summary(root, shift, by_qr=False)

    def span_factor(span: slice) -> Array:
        weight, block = weighed_block(matrix, span, shift, weights)
        if matrix.grouped:
            dense, block = block, matrix.block(span, shift)
            block[matrix.dense_columns] = dense
        return _block_factor(block, weight)

    factors = matrix.each_span(span_factor, matrix.width)
    root = next(factors)
    for factor in factors:
        root = triangular_factor(np.vstack([root, factor]))
    return _summary(root, shift, by_qr=True)


def _centre(matrix: ImplicitMatrix, block: Array, weights: Array | None) -> Array:
    weights = np.ones(block.shape[1]) if weights is None else weights
    shift: Array = block @ weights / (weights.sum() or 1)
    shift[0] = 0
    for part in matrix.grouped:
        shift[part.columns] = 0
    return shift


def _block_factor(block: Array, weights: Array | None) -> Array:
    return triangular_factor((block if weights is None else block * np.sqrt(weights)).T)


def _summary(shifted_root: Array, shift: Array, *, by_qr: bool) -> Summary:
    corner = shifted_root[0, 0]
    drift = shifted_root[0] / (corner or 1)
    shifted_root[0] += corner * shift
    return Summary(shifted_root, shift, drift, by_qr)


def _trusted_root(gram: Array, matrix: ImplicitMatrix, shift: Array, weights: Array | Weigher | None) -> Array | None:
    """Cholesky's factor, or None where squaring the condition number has cost too much."""
    if not np.isfinite(gram).all():
        return None
    norms = np.sqrt(gram.diagonal())
    scale = np.where(norms > 0, norms, 1)
    unit = gram / scale / scale[:, None]
    np.fill_diagonal(unit, 1)
    root = semidefinite_root(unit, _LEAST_PIVOT)
    kept, lost = np.flatnonzero(root.diagonal()), np.flatnonzero(root.diagonal() == 0)
    inverse = invert_upper(root[np.ix_(kept, kept)] if lost.size else root)
    if EPSILON * np.vdot(inverse, inverse) > _CROSS_PRODUCT_ERROR:  # The trace of the inverse bounds its norm.
        return None
    if lost.size:
        # Cross-products cannot tell exact from near dependence, so try a mixture of the null vectors on the rows.
        mixture = np.zeros(len(root))
        mixture[lost] = np.random.default_rng(0).uniform(1, 2, lost.size)
        mixture[kept] = -inverse @ (root[np.ix_(kept, lost)] @ mixture[lost])
        if _weighted_length(matrix, mixture / scale, shift, weights) > 1e-11:
            return None
    scaled: Array = root * norms
    return scaled


def _weighted_length(matrix: ImplicitMatrix, vector: Array, shift: Array, weights: Array | Weigher | None) -> float:
    multiply = matrix.multiplier(vector[:, None], shift)

    def span_square(span: slice) -> float:
        weight, block = weighed_block(matrix, span, shift, weights)
        values = multiply(span, block)[0]
        return float(np.dot(values, values if weight is None else values * weight))

    return float(np.sqrt(sum(matrix.each_span(span_square, len(matrix.dense_columns)))))
