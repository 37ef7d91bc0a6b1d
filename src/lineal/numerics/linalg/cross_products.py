"""This module computes weighted cross-products in one pass over the rows.

The columns of a wide factor term are never written out. Their cross-products come from sums within each cell.
"""

from collections.abc import Callable

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix, Part

# A weigher takes a span and its dense block, and returns the span's weights. It may rewrite the block's last rows.
# This lets IRLS compute its working weights and working response within the same pass.
Weigher = Callable[[slice, Array], Array]


def cross_products(matrix: ImplicitMatrix, shift: Array, weights: Array | Weigher | None = None) -> Array:
    """Return Z'WZ for Z = X − shift."""

    def span_sums(span: slice) -> list[Array]:
        span_weights, block = weights_and_block(matrix, span, shift, weights)
        cell_sums = _sums_by_cell(matrix, span, block, span_weights)
        if span_weights is not None:
            block *= np.sqrt(span_weights)
        return [np.dot(block, block.T), *cell_sums]

    outcomes = matrix.each_span(span_sums, len(matrix.dense_columns))
    totals = next(outcomes)
    for outcome in outcomes:
        for total, addition in zip(totals, outcome, strict=True):
            total += addition
    return _assemble(matrix, totals)


def signed_products(matrix: ImplicitMatrix, span: slice, block: Array, weights: Array) -> Array:
    """Return one span's Z'WZ, given its dense block, for weights that may be negative."""
    return _assemble(matrix, [np.dot(block * weights, block.T), *_sums_by_cell(matrix, span, block, weights)])


def column_sums(matrix: ImplicitMatrix, span: slice, block: Array, weights: Array) -> Array:
    """Return one span's Z'w, given its dense block."""
    sums = np.empty(matrix.width)
    sums[matrix.dense_columns] = np.dot(block, weights)
    rows = matrix.source(span)
    for part in matrix.grouped:
        assert part.cells is not None and part.coding is not None
        by_cell = np.bincount(part.cells[rows], _times(part.product(rows), weights), part.coding.shape[1])
        sums[part.columns] = part.coding @ by_cell
    return sums


def weights_and_block(
    matrix: ImplicitMatrix, span: slice, shift: Array, weights: Array | Weigher | None
) -> tuple[Array | None, Array]:
    """Return a span's weights, or None if it has none, and its dense block."""
    block = matrix.dense_block(span, shift)
    if weights is None:
        return None, block
    if callable(weights):
        return weights(span, block), block
    return weights[span], block


def _times(left: Array | None, right: Array | None) -> Array | None:
    """Multiply two columns, where None stands for a column of ones."""
    if left is None:
        return right
    if right is None:
        return left
    product: Array = np.multiply(left, right, dtype=float)
    return product


def _sums_by_cell(matrix: ImplicitMatrix, span: slice, block: Array, weights: Array | None) -> list[Array]:
    """Return the weighted sums of products within the cells of each grouped part.

    For each part in turn, the list has its sums with the dense columns, with itself, and with each earlier such part.
    """
    rows = matrix.source(span)
    earlier: list[tuple[Array, int, Array | None]] = []
    sums = []
    for part in matrix.grouped:
        assert part.cells is not None and part.coding is not None
        cells = part.cells[rows].astype(np.intp, copy=False)
        n_cells = part.coding.shape[1]
        product = part.product(rows)
        weighted = _times(product, weights)

        with_dense = [np.bincount(cells, _times(column, weighted), n_cells) for column in block]
        sums.append(np.array(with_dense).T)
        sums.append(np.bincount(cells, _times(product, weighted), n_cells))
        for other_cells, n_other_cells, other_product in earlier:
            crossed_cells = cells * n_other_cells + other_cells
            with_other = np.bincount(crossed_cells, _times(other_product, weighted), n_cells * n_other_cells)
            sums.append(with_other.reshape(n_cells, n_other_cells))
        earlier.append((cells, n_cells, product))
    return sums


def _apply_coding(part: Part, by_cell: Array) -> Array:
    """Return part.coding @ by_cell, which turns a row for each cell into a row for each of the part's columns."""
    assert part.coding is not None
    one_cell_each = np.count_nonzero(part.coding) == len(part.coding)
    if one_cell_each and (part.coding.max(axis=1) == 1).all():
        # The columns are indicators, so the product only picks rows.
        picked: Array = by_cell[part.coding.argmax(axis=1)]
        return picked
    return part.coding @ by_cell


def _assemble(matrix: ImplicitMatrix, totals: list[Array]) -> Array:
    """Build the Gram matrix from the dense columns' cross-products and then the sums that `_sums_by_cell` lists."""
    gram = np.empty((matrix.width, matrix.width))
    sums = iter(totals)

    def put(rows: list[int], columns: list[int], values: Array) -> None:
        gram[np.ix_(rows, columns)] = values
        gram[np.ix_(columns, rows)] = values.T

    put(matrix.dense_columns, matrix.dense_columns, next(sums))
    for i, part in enumerate(matrix.grouped):
        with_dense = _apply_coding(part, next(sums))
        put(part.columns, matrix.dense_columns, with_dense)
        with_own_cells = _apply_coding(part, np.diag(next(sums)))
        put(part.columns, part.columns, _apply_coding(part, with_own_cells.T))
        for other in matrix.grouped[:i]:
            with_other_cells = _apply_coding(part, next(sums))
            put(other.columns, part.columns, _apply_coding(other, with_other_cells.T))
    return gram
