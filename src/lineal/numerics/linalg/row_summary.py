"""This module reduces the rows to all that least squares needs of them: the triangular factor of [1 X y]."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lineal.numerics.arrays import EPSILON, Array
from lineal.numerics.linalg.cross_products import Weigher, cross_products, weights_and_block
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix
from lineal.numerics.linalg.triangular import invert_upper, semidefinite_root, triangular_factor

_SMALL_WORK = 200_000  # Up to this value of rows × columns², QR costs no more than the set-up of anything else.
_SHIFT_SAMPLE_ROWS = 256
_CROSS_PRODUCT_ERROR = 1e-10  # Cross-products are trusted if the bound on their relative error is at most this.
_LEAST_PIVOT = 1e-9
_LONGEST_NULL_COMBINATION = 1e-11  # A combination of unit columns that is no longer than this counts as zero.


@dataclass(frozen=True)
class Summary:
    """A summary holds the sufficient statistics of a matrix X, whose first column is ones, under weights W.

    The weighted means are kept as two numbers, `shift` + `drift`, so that a huge offset costs no digits.

    Attributes:
        root: The upper-triangular R with R'R = X'WX. Its first row is proportional to the means, and the rest is the
            factor of the centred columns.
        shift: The rough means that were subtracted from the columns before any sums were taken.
        drift: The weighted means of the shifted columns.
        by_qr: Whether `root` came from Householder QR and not from cross-products.
    """

    root: Array
    shift: Array
    drift: Array
    by_qr: bool

    @property
    def means(self) -> Array:
        """Return the weighted mean of each column."""
        means: Array = self.shift + self.drift
        return means


@np.errstate(over="ignore", invalid="ignore")  # The caller refuses a summary that has overflowed.
def summarise(matrix: ImplicitMatrix, weights: Array | None = None) -> Summary:
    """Summarise a matrix, by cross-products where an error bound allows it and by Householder QR elsewhere."""
    if matrix.n_rows * matrix.width**2 <= _SMALL_WORK:
        block = matrix.block(slice(None))
        shift = _shift_from_block(matrix, block, weights)
        block -= shift[:, None]
        return _unshifted_summary(_block_factor(block, weights), shift, by_qr=True)
    return summarise_shifted(matrix, choose_shift(matrix, weights), weights)


def merged(summaries: Iterable[Summary]) -> Summary:
    """Return the summary of all the parts' rows together. It has the first part's shift."""
    parts = iter(summaries)
    total = next(parts)
    for part in parts:
        stacked = np.vstack([_shifted_root(total, total.shift), _shifted_root(part, total.shift)])
        total = _unshifted_summary(triangular_factor(stacked), total.shift, by_qr=total.by_qr or part.by_qr)
    return total


def _shifted_root(summary: Summary, shift: Array) -> Array:
    """Return the triangular factor of X − shift. Only the first row depends on the shift."""
    shifted_means = summary.drift + (summary.shift - shift)
    return np.vstack([summary.root[0, 0] * shifted_means, summary.root[1:]])


def choose_shift(matrix: ImplicitMatrix, weights: Array | None) -> Array:
    """Return rough means of the columns, from a sample of rows that is spread over the data."""
    step = max(1, matrix.n_rows // _SHIFT_SAMPLE_ROWS)
    sample = np.arange(0, matrix.n_rows, step)
    if weights is None:
        return _shift_from_block(matrix, matrix.block(sample), None)
    if not weights[sample].any():
        sample = np.flatnonzero(weights)[:_SHIFT_SAMPLE_ROWS]
    return _shift_from_block(matrix, matrix.block(sample), weights[sample])


def summarise_shifted(matrix: ImplicitMatrix, shift: Array, weights: Array | Weigher | None) -> Summary:
    """Summarise a matrix about a given shift. Cross-products are tried first, and QR follows if they are too rough."""
    with np.errstate(over="ignore", invalid="ignore"):
        gram = cross_products(matrix, shift, weights)
        root = _trusted_root(gram, matrix, shift, weights)
    if root is not None:
        return _unshifted_summary(root, shift, by_qr=False)

    def span_factor(span: slice) -> Array:
        span_weights, dense_block = weights_and_block(matrix, span, shift, weights)
        if not matrix.grouped:
            return _block_factor(dense_block, span_weights)
        block = matrix.block(span, shift)
        block[matrix.dense_columns] = dense_block  # A weigher may have rewritten some of these.
        return _block_factor(block, span_weights)

    factors = matrix.each_span(span_factor, matrix.width)
    root = next(factors)
    for factor in factors:
        root = triangular_factor(np.vstack([root, factor]))
    return _unshifted_summary(root, shift, by_qr=True)


def _shift_from_block(matrix: ImplicitMatrix, block: Array, weights: Array | None) -> Array:
    """Return the block's weighted means, but zero for the ones and the grouped columns, which are never shifted."""
    if weights is None:
        weights = np.ones(block.shape[1])
    shift: Array = block @ weights / (weights.sum() or 1)
    shift[0] = 0
    for part in matrix.grouped:
        shift[part.columns] = 0
    return shift


def _block_factor(block: Array, weights: Array | None) -> Array:
    """Return the triangular factor of a weighted block."""
    if weights is not None:
        block = block * np.sqrt(weights)
    return triangular_factor(block.T)


def _unshifted_summary(shifted_root: Array, shift: Array, *, by_qr: bool) -> Summary:
    """Make the summary of X from the triangular factor of X − shift, which is overwritten."""
    root_of_total_weight = shifted_root[0, 0]
    drift = shifted_root[0] / (root_of_total_weight or 1)
    shifted_root[0] += root_of_total_weight * shift
    return Summary(shifted_root, shift, drift, by_qr)


def _trusted_root(gram: Array, matrix: ImplicitMatrix, shift: Array, weights: Array | Weigher | None) -> Array | None:
    """Return the Cholesky factor of the cross-products, or None if squaring the condition number has cost too much."""
    if not np.isfinite(gram).all():
        return None
    norms = np.sqrt(gram.diagonal())
    scale = np.where(norms > 0, norms, 1)
    unit_gram = gram / scale / scale[:, None]
    np.fill_diagonal(unit_gram, 1)
    root = semidefinite_root(unit_gram, _LEAST_PIVOT)

    kept = np.flatnonzero(root.diagonal())
    aliased = np.flatnonzero(root.diagonal() == 0)
    inverse = invert_upper(root[np.ix_(kept, kept)] if aliased.size else root)
    error_bound = EPSILON * np.vdot(inverse, inverse)  # The trace of the Gram matrix's inverse bounds its norm.
    if error_bound > _CROSS_PRODUCT_ERROR:
        return None

    if aliased.size:
        # Cross-products cannot tell exact from near dependence, so try a mixture of the null vectors on the rows.
        mixture = np.zeros(len(root))
        mixture[aliased] = np.random.default_rng(0).uniform(1, 2, aliased.size)
        mixture[kept] = -inverse @ (root[np.ix_(kept, aliased)] @ mixture[aliased])
        if _weighted_length(matrix, mixture / scale, shift, weights) > _LONGEST_NULL_COMBINATION:
            return None
    scaled: Array = root * norms
    return scaled


def _weighted_length(matrix: ImplicitMatrix, vector: Array, shift: Array, weights: Array | Weigher | None) -> float:
    """Return the weighted Euclidean length of (X − shift) @ vector, by a pass over the rows."""
    multiply = matrix.multiplier(vector[:, None], shift)

    def span_square(span: slice) -> float:
        span_weights, block = weights_and_block(matrix, span, shift, weights)
        values = multiply(span, block)[0]
        weighted = values if span_weights is None else values * span_weights
        return float(np.dot(values, weighted))

    squares = matrix.each_span(span_square, len(matrix.dense_columns))
    return float(np.sqrt(sum(squares)))
