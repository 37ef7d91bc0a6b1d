"""The middle of a sandwich covariance, as a root M with M'M = Σ score score'."""

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.linalg.implicit_matrix import ImplicitMatrix
from lineal.numerics.linalg.row_summary import summarise


def row_meat(matrix: ImplicitMatrix, scores: Array, whitener: Array) -> Array:
    """Row i's score is scores[i] × (X @ whitener)[i], so the meat is the usual summary under other weights."""
    meat: Array = summarise(matrix, scores**2).root @ whitener
    return meat


def cluster_sums(matrix: ImplicitMatrix, scores: Array, whitener: Array, clusters: Array, count: int) -> Array:
    """Each cluster's sum of scores."""
    multiply = matrix.multiplier(whitener)

    def span_sums(span: slice) -> tuple[Array, Array]:
        return sums_by_cluster(clusters[span], scores[span], multiply(span, None).T)

    totals = np.zeros((count, whitener.shape[1]))
    for met, sums in matrix.each_span(span_sums, matrix.width):
        totals[met] += sums
    return totals


def sums_by_cluster(clusters: Array, weights: Array, rows: Array) -> tuple[Array, Array]:
    """Return the clusters that some rows are in, and the weighted sum of the rows in each."""
    from scipy.sparse import csr_array

    met, position = np.unique(clusters, return_inverse=True)
    membership = csr_array((weights, (position, np.arange(len(position)))))
    return met, membership @ rows
