"""This module computes triangular factors of small matrices. It never pivots, so the columns keep their order."""

from functools import cache

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.runtime.parallel import blas_threads_for

_SMALL_SIZE = 64  # Up to this many columns, it does not pay to exploit a triangular shape.


def triangular_factor(matrix: Array) -> Array:
    """Return the square upper-triangular R with R'R = A'A, by Householder reflections."""
    n_rows, n_columns = matrix.shape
    if n_rows >= n_columns > _SMALL_SIZE:
        already_triangular = not np.tril(matrix, -1).any()
        if already_triangular:
            return matrix[:n_columns]
    if n_rows >= n_columns and n_columns <= _SMALL_SIZE:  # NumPy's own clearing takes as long as a small QR.
        reflected, _ = np.linalg.qr(matrix, mode="raw")
        return np.where(_upper_triangle(n_columns), reflected.T[:n_columns], 0.0)
    with blas_threads_for(n_columns):
        factor = np.asarray(np.linalg.qr(matrix, mode="r"))
    if n_rows >= n_columns:
        return factor
    return np.vstack([factor, np.zeros((n_columns - n_rows, n_columns))])


@cache
def _upper_triangle(size: int) -> Array:
    return ~np.tri(size, k=-1, dtype=bool)


def invert_upper(upper: Array) -> Array:
    """Return the inverse of an upper-triangular matrix. A large one is inverted by halves, which skips the zeros."""
    size = len(upper)
    if size <= _SMALL_SIZE:
        return np.linalg.inv(upper)
    half = size // 2
    top = invert_upper(upper[:half, :half])
    bottom = invert_upper(upper[half:, half:])
    inverse = np.zeros((size, size))
    inverse[:half, :half] = top
    inverse[half:, half:] = bottom
    with blas_threads_for(half):
        inverse[:half, half:] = -top @ (upper[:half, half:] @ bottom)
    return inverse


def independent_columns(matrix: Array, floors: Array) -> Array:
    """Return the indices of the columns that each lie further than their floor from the span of those kept before."""
    factor = triangular_factor(matrix)
    size = len(factor)
    if (np.abs(factor.diagonal()) > floors).all():
        return np.arange(size)
    if size == 1:
        return np.arange(0)
    # Choose from the left half, then from what remains of the right half once those chosen are projected out.
    half = size // 2
    left = independent_columns(factor[:half, :half], floors[:half])
    n_left = len(left)
    candidates = [*left, *range(half, size)]
    remainder = triangular_factor(factor[:, candidates])[n_left:, n_left:]
    right = half + independent_columns(remainder, floors[half:])
    return np.concatenate([left, right])


def semidefinite_root(gram: Array, least_pivot: float) -> Array:
    """Return the upper Cholesky factor of a matrix, with a row of zeros wherever the pivot is under `least_pivot`."""
    try:
        with blas_threads_for(len(gram)):
            root: Array = np.linalg.cholesky(gram, upper=True)
        if root.diagonal().min() ** 2 > least_pivot:
            return root
    except np.linalg.LinAlgError:
        pass
    # Some pivot is too small, so factorise the leading half and then its Schur complement.
    root = np.zeros(gram.shape)
    half = len(gram) // 2
    if half == 0:
        return root
    top = semidefinite_root(gram[:half, :half], least_pivot)
    root[:half, :half] = top
    kept = np.flatnonzero(top.diagonal())
    root[kept, half:] = invert_upper(top[np.ix_(kept, kept)]).T @ gram[kept, half:]
    corner = root[:half, half:]
    root[half:, half:] = semidefinite_root(gram[half:, half:] - corner.T @ corner, least_pivot)
    return root


def orthonormal_basis(matrix: Array) -> Array:
    """Return orthonormal columns whose first k span the same space as the matrix's first k, for every k."""
    if matrix.shape[1] == 1 and (length := np.hypot.reduce(matrix[:, 0], initial=0)) > 0:  # As most terms have.
        return np.asarray(matrix / length)
    basis: Array = np.linalg.qr(matrix).Q
    return basis


def orthogonal_complement(independent: Array) -> Array:
    """Return an orthonormal basis of the vectors that are orthogonal to some linearly independent columns."""
    full_basis = np.linalg.qr(independent, mode="complete").Q
    complement: Array = full_basis[:, independent.shape[1] :]
    return complement
