"""Covariances over pairwise complete rows, and the inference on a correlation."""

from typing import Any

import numpy as np

from lineal.numerics.arrays import Array
from lineal.numerics.cross_products import cross_products
from lineal.numerics.distributions import t_critical, t_p_value
from lineal.numerics.implicit import ONES, ImplicitMatrix


def column_matrix(columns: list[Array], rows: Array | None = None) -> ImplicitMatrix:
    return ImplicitMatrix([ONES], len(columns[0] if rows is None else rows), rows).with_columns(columns)


def pairwise_moments(matrix: ImplicitMatrix, shift: Array, *, complete: bool) -> tuple[Array, Array, Array]:
    """For each pair of columns, on the rows that have both: the count, the covariance and the correlation."""

    def span_sums(span: slice) -> Array:
        block = matrix.block(span, shift)[1:]
        absent = np.isnan(block)
        block[absent] = 0
        there = (~absent).astype(float)
        return np.array(
            [
                np.dot(left, right.T)
                for left, right in ((there, there), (block, there), (block**2, there), (block, block))
            ]
        )

    if complete:
        gram = cross_products(matrix, shift)
        n, sums, squares, products = np.broadcast_arrays(
            gram[0, 0], gram[1:, :1], gram.diagonal()[1:, None], gram[1:, 1:]
        )
    else:
        n, sums, squares, products = np.asarray(sum(matrix.each_span(span_sums, 2 * matrix.width)))
    with np.errstate(divide="ignore", invalid="ignore"):
        about_means, spread = products - sums * sums.T / n, squares - sums**2 / n
        spread = np.sqrt(np.where(spread > 1e-13 * squares, spread, np.nan))
        return n.astype(int), about_means / (n - 1), np.clip(about_means / spread / spread.T, -1, 1)


def correlation_test(r: Any, df: Any, alternative: str = "two-sided") -> tuple[Any, Any]:
    df = np.where(np.asarray(df) > 0, df, np.nan)
    with np.errstate(divide="ignore"):
        statistic = r * np.sqrt(df / (1 - np.square(r)))
    return statistic, t_p_value(statistic, df, alternative)


def fisher_variance(method: str, n: Any) -> Any:
    """Of atanh(r); for rank correlations, by Fieller, Hartley and Pearson (1957)."""
    scale, lost = {"pearson": (1, 3), "spearman": (1.06, 3), "kendall": (0.437, 4)}[method]
    return scale / np.where(np.asarray(n) > lost, n - lost, np.nan)


def fisher_interval(r: Any, variance: Any, level: float, alternative: str = "two-sided") -> tuple[Any, Any]:
    reach = t_critical(level, np.inf, alternative) * np.sqrt(variance)
    with np.errstate(divide="ignore"):
        z = np.arctanh(r)
    return -1.0 if alternative == "less" else np.tanh(z - reach), 1.0 if alternative == "greater" else np.tanh(
        z + reach
    )
