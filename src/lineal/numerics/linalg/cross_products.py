"""The pass over the rows: weighted cross-products, with factor terms as sums by cell."""

from collections.abc import Callable

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix, Part

# Gives a span's weights from its dense block, whose last rows it may rewrite: how IRLS rides on the pass.
Weigher = Callable[[slice, Array], Array]


def cross_products(matrix: ImplicitMatrix, shift: Array, weights: Array | Weigher | None = None) -> Array:
    """Z'WZ for Z = X − shift."""

    def span_sums(span: slice) -> list[Array]:
        weight, block = weighed_block(matrix, span, shift, weights)
        sums = _sums_by_cell(matrix, span, block, weight)
        if weight is not None:
            block *= np.sqrt(weight)
        return [np.dot(block, block.T), *sums]

    outcomes = matrix.each_span(span_sums, len(matrix.dense_columns))
    totals = next(outcomes)
    for outcome in outcomes:
        for total, addition in zip(totals, outcome, strict=True):
            total += addition
    return _assemble(matrix, totals)


def weighed_block(
    matrix: ImplicitMatrix, span: slice, shift: Array, weights: Array | Weigher | None
) -> tuple[Array | None, Array]:
    """A span's weights and its dense block."""
    block = matrix.dense_block(span, shift)
    return (weights(span, block) if callable(weights) else None if weights is None else weights[span]), block


def _times(left: Array | None, right: Array | None) -> Array | None:
    return right if left is None else left if right is None else np.multiply(left, right, dtype=float)


def _sums_by_cell(matrix: ImplicitMatrix, span: slice, block: Array, weight: Array | None) -> list[Array]:
    """For each grouped part: its sums with the dense columns, then with itself and each grouped part before it."""
    rows = matrix.source(span)
    seen: list[tuple[Array, int, Array | None]] = []
    sums = []
    for part in matrix.grouped:
        assert part.cells is not None and part.coding is not None
        cells, count, product = part.cells[rows].astype(np.intp, copy=False), part.coding.shape[1], part.product(rows)
        weighted = _times(product, weight)
        sums.append(np.array([np.bincount(cells, _times(column, weighted), count) for column in block]).T)
        sums.append(np.bincount(cells, _times(product, weighted), count))
        for other_cells, other_count, other_product in seen:
            pairs = np.bincount(cells * other_count + other_cells, _times(other_product, weighted), count * other_count)
            sums.append(pairs.reshape(count, other_count))
        seen.append((cells, count, product))
    return sums


def _coded(part: Part, by_cell: Array) -> Array:
    """coding @ by_cell, which for indicator columns only picks rows."""
    assert part.coding is not None
    picks = part.coding.argmax(axis=1)
    if np.count_nonzero(part.coding) == len(picks) and (part.coding.max(axis=1) == 1).all():
        picked: Array = by_cell[picks]
        return picked
    return part.coding @ by_cell


def _assemble(matrix: ImplicitMatrix, totals: list[Array]) -> Array:
    gram, sums = np.empty((matrix.width, matrix.width)), iter(totals)

    def put(rows: list[int], columns: list[int], values: Array) -> None:
        gram[np.ix_(rows, columns)] = values
        gram[np.ix_(columns, rows)] = values.T

    put(matrix.dense_columns, matrix.dense_columns, next(sums))
    for i, part in enumerate(matrix.grouped):
        put(part.columns, matrix.dense_columns, _coded(part, next(sums)))
        put(part.columns, part.columns, _coded(part, _coded(part, np.diag(next(sums))).T))
        for other in matrix.grouped[:i]:
            put(other.columns, part.columns, _coded(other, _coded(part, next(sums)).T))
    return gram
