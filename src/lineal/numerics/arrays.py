"""Types, constants and small array helpers that all numerical code shares."""

import sys
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
EPSILON = sys.float_info.epsilon
TINY = 1e-300  # This stands in for zero where zero would be divided by or have its logarithm taken.


def column_norms(matrix: Array) -> Array:
    """Return the Euclidean length of each column."""
    norms: Array = np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
    return norms


def row_norms(matrix: Array) -> Array:
    """Return the Euclidean length of each row."""
    return column_norms(matrix.T)


def weighted_sum(weights: Array, values: Array) -> float:
    """Return Σ weights × values without BLAS.

    A long dot product wakes BLAS's threads, which then spin for 0.1 s on the cores that the next pass needs.
    """
    return float(np.einsum("i,i->", weights, values))


def diagonals(matrices: Array) -> Array:
    """Return the diagonal of each matrix in a stack, whose last two axes are the rows and the columns."""
    diagonal: Array = np.einsum("...ii->...i", matrices)
    return diagonal


def present(values: Array) -> Array:
    """Return the values that are not missing. If none is missing, this is the array itself and not a copy."""
    missing = np.isnan(values)
    return values[~missing] if missing.any() else values


def grouping_order(codes: Array) -> Array:
    """Return the stable order of codes from 0 to 2³², in linear time. NumPy sorts by radix only up to 16 bits."""
    largest = codes.max(initial=0)
    if largest < 2**16:
        return codes.astype(np.min_scalar_type(largest)).argsort(kind="stable")
    order = codes.astype(np.uint16).argsort(kind="stable")
    return np.asarray(order[grouping_order(codes[order] >> 16)])


def one_from_each_run(n_rows: int, run: int) -> Array:
    """Return a seeded sample with one row from each run of rows, so that a periodic order does no harm."""
    starts = np.arange(0, n_rows, run)
    return np.asarray(np.minimum(starts + np.random.default_rng(0).integers(0, run, len(starts)), n_rows - 1))
