"""This module computes covariances over pairwise complete rows, and tests and intervals for a correlation."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from lineal.numerics.arrays import Array, present
from lineal.numerics.distributions.tails import Alternative, t_critical, t_p_value
from lineal.numerics.linalg.cross_products import cross_products
from lineal.numerics.linalg.implicit_matrix import ONES, ImplicitMatrix

CorrelationMethod = Literal["pearson", "spearman", "kendall"]

_CENTRE_SAMPLE_ROWS = 256
_LEAST_CENTRED_SHARE = 1e-13  # A centred sum of squares under this share of the raw one is only rounding error.

# The variance of Fisher's z is a / (n − b), with these values of a and b.
_FISHER_CONSTANTS = {"pearson": (1, 3), "spearman": (1.06, 3), "kendall": (0.437, 4)}


def column_matrix(columns: list[Array], rows: Array | None = None) -> ImplicitMatrix:
    """Return a matrix of a column of ones and then the given columns, on all their rows or on those in `rows`."""
    n_rows = len(columns[0]) if rows is None else len(rows)
    return ImplicitMatrix([ONES], n_rows, rows).with_columns(columns)


def rough_centres(columns: list[Array]) -> Array:
    """Return a shift for `column_matrix`: zero for the ones, then the mean of a few of each column's values."""
    step = max(1, len(columns[0]) // _CENTRE_SAMPLE_ROWS)
    centres = [0]
    for values in columns:
        sample = present(values[::step])
        if not len(sample):
            sample = present(values)
        centres.append(sample.mean(dtype=float) if len(sample) else 0)
    return np.array(centres)


def pairwise_sums(matrix: ImplicitMatrix, shift: Array, *, complete: bool) -> Array:
    """Return four matrices: for each pair of columns x and y, the count and the sums of x, x² and xy.

    Each pair uses the rows that have both values. `complete` promises that no value is missing, which is quicker.
    """
    if complete:
        gram = cross_products(matrix, shift)
        count = gram[0, 0]
        sums = gram[1:, :1]
        squares = gram.diagonal()[1:, None]
        products = gram[1:, 1:]
        return np.array(np.broadcast_arrays(count, sums, squares, products))

    def span_sums(span: slice) -> Array:
        block = matrix.block(span, shift)[1:]
        missing = np.isnan(block)
        block[missing] = 0
        observed = (~missing).astype(float)
        counts = np.dot(observed, observed.T)
        sums = np.dot(block, observed.T)
        squares = np.dot(block**2, observed.T)
        products = np.dot(block, block.T)
        return np.array([counts, sums, squares, products])

    return np.asarray(sum(matrix.each_span(span_sums, 2 * matrix.width)))


def pairwise_moments(totals: Array) -> tuple[Array, Array, Array]:
    """Return the counts, covariances and correlations, from the result of `pairwise_sums`."""
    n, sums, squares, products = totals
    with np.errstate(divide="ignore", invalid="ignore"):
        centred_products = products - sums * sums.T / n
        centred_squares = squares - sums**2 / n
        varies = centred_squares > _LEAST_CENTRED_SHARE * squares
        norms = np.sqrt(np.where(varies, centred_squares, np.nan))
        covariances = centred_products / (n - 1)
        correlations = np.clip(centred_products / norms / norms.T, -1, 1)
        return n.astype(int), covariances, correlations


def correlation_test(r: ArrayLike, df: ArrayLike, alternative: Alternative = "two-sided") -> tuple[Any, Any]:
    """Return the t statistic and the p-value for a correlation, or for each of an array of them."""
    positive_df = np.where(np.asarray(df) > 0, df, np.nan)
    with np.errstate(divide="ignore"):
        statistic = r * np.sqrt(positive_df / (1 - np.square(r)))
    return statistic, t_p_value(statistic, positive_df, alternative)


def fisher_variance(method: CorrelationMethod, n: float | Array) -> Any:
    """Return the variance of Fisher's z = atanh(r). Rank correlations follow Fieller, Hartley and Pearson (1957)."""
    numerator, rows_lost = _FISHER_CONSTANTS[method]
    return numerator / np.where(np.asarray(n) > rows_lost, n - rows_lost, np.nan)


def fisher_interval(
    r: ArrayLike, variance: ArrayLike, level: float, alternative: Alternative = "two-sided"
) -> tuple[Any, Any]:
    """Return confidence limits for a correlation, from the variance of its Fisher's z."""
    margin = t_critical(level, np.inf, alternative) * np.sqrt(variance)
    with np.errstate(divide="ignore"):
        z = np.arctanh(r)
    low = -1.0 if alternative == "less" else np.tanh(z - margin)
    high = 1.0 if alternative == "greater" else np.tanh(z + margin)
    return low, high
