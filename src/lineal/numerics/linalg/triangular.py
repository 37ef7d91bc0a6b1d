"""Triangular factors of small matrices, in the given column order."""

import numpy as np

from lineal.numerics.arrays import Array

_LEAF = 64


def triangular_factor(matrix: Array) -> Array:
    """The square upper-triangular R with R'R = A'A, by Householder reflections."""
    rows, columns = matrix.shape
    if rows >= columns > _LEAF and not np.tril(matrix, -1).any():
        return matrix[:columns]
    factor = np.asarray(np.linalg.qr(matrix, mode="r"))
    return factor if rows >= columns else np.vstack([factor, np.zeros((columns - rows, columns))])


def invert_upper(upper: Array) -> Array:
    size = len(upper)
    if size <= _LEAF:
        return np.linalg.inv(upper)
    half, inverse = size // 2, np.zeros((size, size))
    top = inverse[:half, :half] = invert_upper(upper[:half, :half])
    bottom = inverse[half:, half:] = invert_upper(upper[half:, half:])
    inverse[:half, half:] = -top @ (upper[:half, half:] @ bottom)
    return inverse


def independent_columns(matrix: Array, floors: Array) -> Array:
    """The columns that each lie further than their floor from the span of those kept before them."""
    factor = triangular_factor(matrix)
    size = len(factor)
    if (np.abs(factor.diagonal()) > floors).all():
        return np.arange(size)
    if size == 1:
        return np.arange(0)
    half = size // 2
    left = independent_columns(factor[:half, :half], floors[:half])
    rest = triangular_factor(factor[:, [*left, *range(half, size)]])[len(left) :, len(left) :]
    return np.concatenate([left, half + independent_columns(rest, floors[half:])])


def semidefinite_root(gram: Array, least_pivot: float) -> Array:
    """Cholesky's upper factor, with a row of zeros wherever the pivot is under `least_pivot`."""
    try:
        root: Array = np.linalg.cholesky(gram, upper=True)
        if root.diagonal().min() ** 2 > least_pivot:
            return root
    except np.linalg.LinAlgError:
        pass
    half, root = len(gram) // 2, np.zeros(gram.shape)
    if half:
        top = root[:half, :half] = semidefinite_root(gram[:half, :half], least_pivot)
        kept = np.flatnonzero(top.diagonal())
        root[kept, half:] = invert_upper(top[np.ix_(kept, kept)]).T @ gram[kept, half:]
        corner = root[:half, half:]
        root[half:, half:] = semidefinite_root(gram[half:, half:] - corner.T @ corner, least_pivot)
    return root


def orthonormal_basis(matrix: Array) -> Array:
    """Columns whose first k span what the matrix's first k do."""
    basis: Array = np.linalg.qr(matrix)[0]
    return basis


def orthogonal_complement(independent: Array) -> Array:
    complement: Array = np.linalg.qr(independent, mode="complete")[0][:, independent.shape[1] :]
    return complement
